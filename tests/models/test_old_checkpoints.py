"""The weights that were released in checkpoint format 1 still open and speak."""

import json
import subprocess
from pathlib import Path

import pytest
import torch
from helpers import SENTENCE
from safetensors import safe_open

from affetto_cli.targets import private_server
from affetto_client import Client
from affetto_models.pipelines.diemo_tts.model import DiemoTts
from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc
from affetto_models.pipelines.dualvc.model import DualVc
from affetto_models.shared.streaming import Memory

RELEASE = "2fd76ab"


def released(model, folder):
    name = f"{RELEASE}:models/affetto_models/weights/{model}.safetensors"
    done = subprocess.run(["git", "show", name], cwd=Path(__file__).parent, capture_output=True)
    if done.returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASE}")
    (path := folder / f"{model}.safetensors").write_bytes(done.stdout)
    with safe_open(path, "numpy") as file:
        assert json.loads(file.metadata()["affetto"])["format"] == 1
    return path


def test_format_1_keeps_its_tempos_and_hears_every_reference_at_the_usual_strength(tmp_path):
    model = DiffEmotionVc.load(released("diff_emotion_vc", tmp_path))
    stretches = dict(zip(model.config.emotions, model.stretches.exp()[:, 0].tolist(), strict=True))
    assert (stretches["neutral"], stretches["sad"]) == pytest.approx((1, 1.24), abs=0.01)
    assert model.strength(*torch.randn(2, 1, 8, 768), torch.ones(1, 2, 1)) == 1


def test_a_dualvc_from_before_the_restorer_hears_its_source_as_it_is(tmp_path):
    model, heard = DualVc.load(released("dualvc", tmp_path)), torch.randn(1, 20, 80) - 6
    torch.testing.assert_close(model.restorer(heard, Memory())[0], heard, atol=0.03, rtol=0)
    mel, *_ = model(torch.randn(1, 20, 256) / 20, torch.tensor([0]), "streaming", Memory())
    assert mel.isfinite().all()


def test_format_1_opens_and_speaks(server, judges, tmp_path):
    voices, vocoder, other = (released(m, tmp_path) for m in ("emoq_tts", "hifigan", "diemo_tts"))
    assert list(DiemoTts.load(other).config.inventory.voices) == ["bdl", "slt", "kathleen"]
    text = f"{SENTENCE} Did you see it?"
    for checkpoints, rate in (([voices, vocoder], 16000), ([voices], 24000)):
        with (
            private_server(["emoq_tts"], checkpoints) as target,
            Client(**target.connection) as old,
        ):
            assert old.voices()["models"]["emoq_tts"]["sample_rate"] == rate
            audio = old.synthesize(text, model="emoq_tts", voice="slt", seed=0)
        assert audio.sample_rate == rate
        assert judges.wer_percent([text], [audio]) < 20
