import librosa
import numpy as np
import pytest
import soxr
import torch
from helpers import assert_same

from affetto_client import Audio
from affetto_export.cache import export_all
from affetto_frontend.audio.pitch import track_pitch
from affetto_models.catalogue import bundled
from affetto_models.shared.streaming import Memory
from affetto_models.shared.vocoder.model import SIZES, Vocoder
from affetto_spec.arrays import limit
from affetto_spec.shared import mel
from affetto_spec.shared.hifigan import BEHIND_FRAMES
from affetto_training import spectral
from affetto_training.evaluation.vocoder import resynthesise

HOP, FRAMES = mel.HOP_SAMPLES, 12


@pytest.fixture(scope="module", params=SIZES)
def vocoder(request):
    torch.manual_seed(0)
    model = Vocoder(SIZES[request.param]).double()
    assert model.behind_frames <= BEHIND_FRAMES
    return model


def random_inputs(vocoder, frames):
    shape = 1, frames
    draws = torch.randn(*shape, mel.BANDS) - 4, 100 + 150 * torch.rand(shape), torch.rand(shape)
    return [x.double() for x in (*draws, torch.randn(*shape, vocoder.config.hop_samples))]


@torch.no_grad()
def run(vocoder, inputs):
    return vocoder(*inputs[:3], inputs[3].flatten(1)).double().view(-1, vocoder.config.hop_samples)


def test_it_looks_exactly_one_frame_ahead(vocoder):
    inputs, changed_from = random_inputs(vocoder, vocoder.behind_frames + FRAMES + 1), 6
    others = random_inputs(vocoder, len(inputs[0][0]))
    cut = vocoder.behind_frames + changed_from
    mixed = [torch.cat([a[:, :cut], b[:, cut:]], 1) for a, b in zip(inputs, others, strict=True)]
    change = (run(vocoder, inputs) - run(vocoder, mixed)).abs().amax(dim=1)
    assert change[: changed_from - 1].max() == 0
    assert change[changed_from - 1] > 0


def test_a_window_equals_the_whole(vocoder):
    inputs = random_inputs(vocoder, vocoder.behind_frames + FRAMES + 1)
    window = run(vocoder, [x[:, 7:-2] for x in inputs])
    torch.testing.assert_close(window, run(vocoder, inputs)[7:-2], atol=1e-7, rtol=0)


@torch.no_grad()
def test_chunks_with_state_equal_a_window(vocoder):
    inputs = random_inputs(vocoder, vocoder.behind_frames + FRAMES + 1)
    state, waves = None, []
    for *frames, noise in zip(*(x.tensor_split([1, 2, 5, 20], 1) for x in inputs), strict=True):
        waves.append(vocoder.step(*frames, noise.flatten(1), memory := Memory(vocoder, state)))
        state = memory.kept
    window = run(vocoder, inputs).flatten()
    ours = torch.cat(waves, dim=1)[0, -len(window) :].double()
    torch.testing.assert_close(ours, window, atol=1e-7, rtol=0)


def test_the_same_weights_give_the_same_voice_at_the_mels_rate(recording):
    samples = Audio.decode(recording, 16000, "it", 10).samples
    f0_hz, wide = track_pitch(samples)[0], Vocoder.load(bundled("hifigan"))
    frames = [
        torch.tensor(x)[None] for x in (mel.log_mel(samples), f0_hz, mel.excitation_phase(f0_hz))
    ]
    spectra = []
    for model in (wide, wide.at_rate(16000)):
        wave = run(model, [*frames, torch.randn(1, len(f0_hz), model.config.hop_samples)])
        heard = soxr.resample(wave.flatten().float().numpy(), model.config.sample_rate, 16000)
        spectra.append(mel.log_mel(heard).mean(axis=0))
    assert wide.config.sample_rate == 24000
    assert np.abs(spectra[0] - spectra[1]).max() < 0.15


def test_the_limiter_spares_speech_and_never_clips():
    ramp = torch.linspace(-3, 3, 601)
    assert limit(ramp, tanh=torch.tanh).abs().max() <= 1
    assert (limit(ramp, tanh=torch.tanh).diff() >= 0).all()
    torch.testing.assert_close(limit(ramp / 4, tanh=torch.tanh), ramp / 4)


def test_the_mel_contract():
    noise = np.random.default_rng(0).normal(0, 0.1, 100 * HOP + 17).astype(np.float32)
    ours = mel.log_mel(noise)
    assert ours.shape == (100, mel.BANDS)
    assert np.exp(ours).mean() == pytest.approx(0.089, abs=0.005)
    np.testing.assert_allclose(spectral.log_mel(torch.tensor(noise)[None])[0], ours, atol=1e-3)
    bank = librosa.filters.mel(sr=16000, n_fft=1024, n_mels=80, fmin=80, fmax=7600, norm=1)
    np.testing.assert_allclose(mel.filter_bank(), bank, atol=1e-5)


def test_the_served_vocoder_keeps_an_unseen_voice_in_any_window_size(recording):
    *_, export = export_all(["emoq_tts"], [])
    samples = Audio.decode(recording, 16000, "it", 10).samples
    again = resynthesise(export, samples).samples
    assert_same(resynthesise(export, samples, window=32).samples, again)
    again = soxr.resample(again, 24000, 16000)
    assert np.abs(mel.log_mel(again) - mel.log_mel(samples)).mean() < 0.4
    (theirs, voiced), (ours, _) = track_pitch(samples), track_pitch(again)
    assert np.median(np.abs(ours / theirs - 1)[voiced]) < 0.02
