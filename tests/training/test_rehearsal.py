"""`--rehearse` keeps a checkpoint's voices while it learns a corpus that has none of them."""

import numpy as np
import pytest
import torch
from helpers import SENTENCE

from affetto_cli.main import main
from affetto_models.catalogue import bundled
from affetto_models.pipelines.emoq_tts.model import EmoqTts
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.mel import log_mel
from affetto_training.corpus.layouts import list_corpus
from affetto_training.fastspeech.examples import prepare
from affetto_training.fastspeech.rehearsal import Rehearsal

LINES = {
    "en": SENTENCE,
    "es": "El tren sale de la estación a las nueve.",
    "fr": "Le train part de la gare à neuf heures du matin.",
    "it": "Il treno parte dalla stazione alle nove.",
    "pt": "O trem sai da estação às nove horas.",
}


@pytest.fixture
def texts(client, tmp_path, monkeypatch):
    """The folder also holds a corpus of one new speaker."""
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("affetto_training.fastspeech.rehearsal.LINES", 1)
    client.synthesize(SENTENCE, model="dets", seed=0).save(tmp_path / "a.wav")
    (tmp_path / "manifest.tsv").write_text(f"path\tspeaker\ttext\na.wav\tzoe\t{SENTENCE}")
    for code, line in LINES.items():
        (tmp_path / f"{code}.txt").write_text(line)
    return [tmp_path / f"{code}.txt" for code in LINES]


@pytest.mark.parametrize("model", ["emoq_tts", "diemo_tts"])
def test_a_voice_rehearses_what_the_server_says(client, texts, tmp_path, monkeypatch, model):
    monkeypatch.setattr("affetto_training.fastspeech.rehearsal.MOVED_SHARE", 0)
    corpus = Rehearsal(bundled(model)).join(prepare(list_corpus(tmp_path)), texts)
    (said,) = (e for e in corpus.examples if e.speaker == corpus.inventory.voices["michael"])
    served = client.synthesize(SENTENCE, model=model, voice="michael", seed=0, output_rate=16_000)
    mels = np.float32(said.clip.mel), log_mel(served.samples)
    assert len(mels[0]) == pytest.approx(len(mels[1]), rel=0.2)
    spectra = [np.log(np.exp(mel).mean(axis=0)) for mel in mels]
    assert np.abs(spectra[0] - spectra[1]).mean() < 0.3


def test_the_checkpoints_voices_stay_first_and_keep_their_pitch(texts, tmp_path, capsys):
    command = ["train", "emoq_tts", f"--corpus={tmp_path}", f"--run={tmp_path}/run", "--steps=1"]
    command += ["--rehearse", *map(str, texts)]
    assert main(command) == 2
    assert "--init" in capsys.readouterr().err
    assert main([*command, f"--init={bundled('emoq_tts')}"]) == 0
    old, new = map(EmoqTts.load, (bundled("emoq_tts"), tmp_path / "run/emoq_tts.safetensors"))
    before, after = old.config.inventory, new.config.inventory
    assert list(after.voices) == [*before.voices, "zoe"]
    assert after.languages == before.languages
    assert after.phoneme_ids.keys() >= before.phoneme_ids.keys()
    rows = [[own.voices[name] for name in before.voices] for own in (before, after)]
    torch.testing.assert_close(new.backbone.mean_log_f0[rows[1]], old.backbone.mean_log_f0[rows[0]])


def test_a_voice_with_nothing_to_say_is_named(texts, tmp_path):
    with pytest.raises(InvalidArgumentError, match="no whole sentence for heart"):
        Rehearsal(bundled("emoq_tts")).join(prepare(list_corpus(tmp_path)), texts[1:])
