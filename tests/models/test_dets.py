"""DETS against the Piper voice that it starts from, and the server against PyTorch."""

import numpy as np
import pytest
import torch
from helpers import SENTENCE, assert_same, serving, tensors
from torch.nn.functional import pad
from tritonclient.grpc import InferenceServerClient

from affetto_client import AffettoError, Client, InvalidArgumentError
from affetto_frontend.text.phonemizer import Phonemizer
from affetto_frontend.text.symbols import Alphabet
from affetto_models.catalogue import bundled
from affetto_models.pipelines.dets.diffusion import last_step
from affetto_models.pipelines.dets.model import Dets
from affetto_models.pipelines.dets.piper_voice import download_graph, find_voice
from affetto_spec.shared.noise import Purpose, noise
from affetto_training.dets.teacher import Teacher


@pytest.fixture(scope="module")
def model():
    return Dets.load(bundled("dets"))


@pytest.fixture(scope="module")
def ids(model):
    voice = model.config.voice
    return Phonemizer(Alphabet(voice.espeak_voice, voice.phoneme_ids)).segments(SENTENCE)[0].ids


@pytest.fixture(scope="module")
def teacher(model):
    return Teacher(find_voice(model.config.base.name), seed=0)


@torch.no_grad()
def test_the_decoder_follows_its_teacher(model, ids, teacher):
    ((z, wave),) = teacher.speech([ids])
    wave, decoder = wave.float().tanh(), model.decoder
    y_t = torch.randn(1, wave.shape[1] + 2 * 256 * decoder.noise_reach_frames)
    ours = decoder(pad(z[None].float(), (decoder.reach_frames,) * 2), y_t, last_step(y_t))
    assert 20 * (wave.norm() / (ours - wave).norm()).log10() > 18


def test_seeds_vary_the_length_as_the_teacher_does(client, ids, teacher):
    theirs = [float(log.float().exp().ceil().sum()) for _, log in teacher.durations([ids] * 30)]
    ours = [
        len(client.synthesize(SENTENCE, model="dets", seed=seed).samples) / 256
        for seed in range(30)
    ]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.05)
    assert 0.5 < np.std(ours) / np.std(theirs) < 2


@pytest.fixture
def exact():
    with serving("--models=dets", "--precision=fp32", "--triton-ensembles") as served:
        yield served


@torch.no_grad()
def test_served_windows_equal_one_pytorch_pass(exact, model, ids):
    x_t = noise(5, 0, Purpose.DURATIONS, 0, len(ids))
    with InferenceServerClient(exact.triton_url) as stock:
        inputs = tensors(
            IDS=np.array([ids], np.int32),
            TOKEN_MASK=np.ones((1, len(ids)), np.float32),
            DURATION_NOISE=x_t[None],
            SPEED=np.ones((1, 1), np.float32),
            NOISE_KEY=np.array([[5, 0]]),
            WINDOW=np.ones((1, 1), np.int32),
        )
        prior = torch.tensor(stock.infer("dets_sentence", inputs).as_numpy("ALL_FRAMES")).mT
    context = (model.config.flow.reach_frames + model.decoder.reach_frames,) * 2
    z = model.flow(pad(prior, context), pad(torch.ones_like(prior[:, :1]), context))
    reach = 256 * model.decoder.noise_reach_frames
    y_t = torch.tensor(noise(5, 0, Purpose.WAVE, -reach, 256 * prior.shape[2] + reach))
    whole = model.decoder(z, y_t[None], last_step(z))[0].numpy()
    with Client(exact.url) as client:
        served = client.synthesize(SENTENCE, model="dets", seed=5).samples
    faded = 111
    assert_same(served[faded:-faded], whole[faded:-faded])


def test_a_voice_with_another_checksum_is_refused(model):
    with pytest.raises(AffettoError, match="SHA-256"):
        download_graph(model.config.base.name, "0" * 64)


@pytest.mark.parametrize("option", [{"emotion": "sad"}, {"intensity": 1}, {"reference": b"x"}])
def test_options_that_dets_cannot_honour_are_errors(client, option):
    with pytest.raises(InvalidArgumentError, match="dets cannot honour"):
        client.synthesize("Hello.", model="dets", **option)
