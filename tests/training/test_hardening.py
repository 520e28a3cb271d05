"""The parts of DualVC that listen learn from spoilt recordings what is in the clean ones."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import wav_bytes

import affetto_spec
from affetto_cli.main import main
from affetto_frontend.audio.pitch import track_pitch
from affetto_models.catalogue import bundled
from affetto_models.pipelines.dualvc.model import DualVc
from affetto_training.corpus.features import read_recording
from affetto_training.dualvc.degradation import raise_pitch


@pytest.fixture(scope="module")
def speech():
    return read_recording(Path(affetto_spec.__path__[0], "samples/sentence.opus"))


def test_a_raised_voice_has_the_pitch_that_it_is_labelled_with(speech):
    f0_hz, voiced = track_pitch(speech)
    rows = (torch.tensor(x).float()[None] for x in (speech, f0_hz, voiced, [1.6]))
    raised_hz, also = track_pitch(raise_pitch(*rows)[0].numpy())
    assert np.median((raised_hz / f0_hz)[voiced & also]) == pytest.approx(1.6, abs=0.03)


def test_hardening_changes_only_what_listens(speech, tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path / "cache"))
    (tmp_path / "a.wav").write_bytes(wav_bytes(speech, 16000))
    (tmp_path / "manifest.tsv").write_text("path\ttext\na.wav\tAnything.\n")
    command = ["train", "dualvc", "--harden", f"--corpus={tmp_path}", f"--run={tmp_path}/run"]
    assert main(command) == 2
    assert main([*command, f"--init={bundled('dualvc')}", "--steps=2"]) == 0
    paths = bundled("dualvc"), tmp_path / "run/dualvc.safetensors"
    before, after = (DualVc.load(path).state_dict() for path in paths)
    changed = {name.split(".")[0] for name in before if not before[name].equal(after[name])}
    assert changed == {"restorer", "recogniser", "detail", "tracker"}
    # The labels are its own clean features, and those of other frames would score near 1.
    lines = map(json.loads, (tmp_path / "run/log.jsonl").read_text().splitlines())
    first = next(line for line in lines if line["phase"] == "words")
    assert first["features"] < 0.4
