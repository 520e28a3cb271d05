"""DiEmo-TTS's emotion encoder, and what it learns from."""

import numpy as np
import pytest
import torch
from torch.nn.functional import gelu, normalize, pad

from affetto_client import Audio
from affetto_models.pipelines.diemo_tts.config import ListenerConfig
from affetto_models.pipelines.diemo_tts.listener import WhisperFeatures, pooled
from affetto_spec.sample import SPOKEN_SENTENCE
from affetto_spec.shared import whisper
from affetto_spec.shared.mel import log_mel
from affetto_training.diemo_tts.attributes import point_of
from affetto_training.diemo_tts.recipe import prototypes
from affetto_training.diemo_tts.rooms import record_again

SPEECH = Audio.decode(SPOKEN_SENTENCE.read_bytes(), 16000, "it", 30).samples[:32000]


@torch.no_grad()
def test_it_hears_what_transformers_whisper_does_however_it_is_padded(judges, monkeypatch):
    processor, model = judges.whisper
    monkeypatch.setattr(whisper, "RANGE_BELS", 8.0)
    mel = torch.from_numpy(whisper.whisper_mel(SPEECH))[None]
    theirs = processor.feature_extractor(
        SPEECH * whisper.RMS / SPEECH.std(), sampling_rate=16000, max_length=len(SPEECH)
    ).input_features
    np.testing.assert_allclose(mel.mT, theirs, atol=1e-3)
    encoder = model.model.encoder
    x = gelu(encoder.conv2(gelu(encoder.conv1(mel.mT.to(model.dtype))))).mT
    x = x + encoder.embed_positions.weight[:100]
    for layer in encoder.layers[:2]:
        x = layer(x, None)
    features, mask = WhisperFeatures(ListenerConfig()), torch.ones(1, 200, 1)
    features.load_state_dict(features.published())
    ours, wanted = features(mel, mask), pooled(x.float(), mask[:, :100])
    assert (ours - wanted).norm() < 0.02 * wanted.norm()
    short, long = (
        features(pad(mel, (0, 0, 0, n), value=1), pad(mask, (0, 0, 0, n))) for n in (8, 184)
    )
    torch.testing.assert_close(short, long, atol=1e-4, rtol=0)


def test_another_room_keeps_the_rhythm_and_changes_the_spectrum():
    def heard(wave):
        mel = log_mel(wave)
        rows = np.linspace(0, len(mel) - 1, 100).round().astype(int)
        return np.exp(mel[rows] - mel.mean(axis=0)).mean(axis=1), mel.mean(axis=0) - mel.mean()

    rooms = [heard(record_again(SPEECH, np.random.default_rng(seed))) for seed in range(30)]
    (rhythms, spectra), (rhythm, spectrum) = zip(*rooms, strict=True), heard(SPEECH)
    assert np.median(np.corrcoef(np.log([rhythm, *rhythms]))[0, 1:]) > 0.8
    assert np.abs(spectra - spectrum).mean(axis=1).min() > 0.1


@pytest.mark.parametrize("emotions", [2, 10, 30])
def test_any_number_of_emotions_get_embeddings_apart(emotions):
    table = prototypes(emotions, 16)
    assert not table[0].any()
    cosines = normalize(table[1:]) @ normalize(table[1:]).T
    assert (cosines - torch.eye(emotions - 1)).abs().max() < 0.7


def test_a_corpus_may_name_its_emotions_as_it_likes():
    assert np.array_equal(point_of("surprise"), point_of("surprised"))
    assert np.array_equal(point_of("smug"), point_of("smug"))
    assert np.linalg.norm(point_of("smug") - point_of("sleepy")) > 0.3
