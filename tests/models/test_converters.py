"""The two conversion papers' networks and losses, with random weights."""

import copy
import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from affetto_models.pipelines.diff_emotion_vc import config as emotion_config
from affetto_models.pipelines.diff_emotion_vc.diffusion import Denoiser
from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc, Melody
from affetto_models.pipelines.dualvc.config import SIZES, DualVcConfig
from affetto_models.pipelines.dualvc.model import DualVc
from affetto_models.shared.streaming import Memory
from affetto_spec.pipelines.dualvc import MODES
from affetto_spec.shared.mel import MEL_CENTRE
from affetto_training.diff_emotion_vc.losses import contrast, melody_error, orthogonality
from affetto_training.diff_emotion_vc.parallel import find_parallel, matching_frames


@pytest.fixture(scope="module")
def dualvc():
    torch.manual_seed(0)
    model = DualVc(DualVcConfig(sizes=SIZES["compact"], voices=("a",))).eval().requires_grad_(False)
    for part in (model.decoder.autoregression, model.restorer, model.detail):
        part.out.weight.normal_(std=0.1)
    return model


def mel_of(model, hops, mode, sizes):
    state, mels = None, []
    for chunk in hops.split(sizes, dim=1):
        mels.append(model(chunk, torch.tensor([0]), mode, memory := Memory(model, state))[0])
        state = dict(reversed(memory.kept.items()))  # Only the names matter.
    return torch.cat(mels, dim=1)


@pytest.mark.parametrize("mode", MODES)
def test_dualvc_in_chunks_equals_one_pass_and_hears_no_later_hop(dualvc, mode):
    hops = torch.randn(1, 40, 256) / 20
    whole = mel_of(dualvc, hops, mode, [40])
    torch.testing.assert_close(mel_of(dualvc, hops, mode, [1, 2, 20, 17]), whole, atol=1e-4, rtol=0)
    hops[:, 30:] *= 3
    changed = (mel_of(dualvc, hops, mode, [40]) - whole).abs().amax(dim=2)[0] > 1e-5
    assert 30 <= changed.nonzero().min() <= 30 + dualvc.lag_frames(mode)


def test_changing_one_modes_convolutions_leaves_the_other_alone(dualvc):
    hops, changed = torch.randn(1, 30, 256) / 20, copy.deepcopy(dualvc)
    for name, parameter in changed.named_parameters():
        parameter *= 2 if ".whole." in name else 1
    same = [
        torch.equal(*(mel_of(m, hops, mode, [30]) for m in (dualvc, changed))) for mode in MODES
    ]
    assert same == [True, False]


def test_the_autoregression_that_training_fits_is_the_one_served(dualvc):
    module = dualvc.decoder.autoregression
    x, draft = torch.randn(2, 1, 192), torch.randn(2, 1, 80) - 6
    served = module(x, draft, Memory())
    assert (served - draft).abs().max() > 0.05
    torch.testing.assert_close(module.forced(x, draft, torch.full_like(draft, MEL_CENTRE)), served)


@pytest.mark.parametrize("steps", [1, 2, 16])
def test_the_sampler_reaches_what_a_perfect_denoiser_knows(steps):
    denoiser, (x_0, noise) = Denoiser(emotion_config.SIZES["compact"]), torch.randn(2, 1, 5, 80)

    def perfect(x_t, angle, *_):
        torch.testing.assert_close(x_t, angle.cos() * x_0 + angle.sin() * noise)
        return x_0

    denoiser.forward, angles = perfect, torch.linspace(math.pi / 2, 0, steps + 1).unfold(0, 2, 1)
    torch.testing.assert_close(denoiser.sample(noise, angles[None], None, None), x_0)


@torch.no_grad()
def test_a_melody_is_widened_without_its_jitter_and_ignores_padding():
    melody, time, emotion = Melody(8), torch.arange(200.0)[None], torch.zeros(1, 1, 8)
    melody.out.bias[0] = 9
    tune, jitter, mask = (time / 30).sin() / 5, (-1) ** time / 50, (time < 150).float()[..., None]
    made = melody(tune + jitter, emotion, mask)
    torch.testing.assert_close(made[:, 15:135], (1.7 * tune + jitter)[:, 15:135], atol=5e-3, rtol=0)
    torch.testing.assert_close(
        made[:, :150], melody((tune + jitter)[:, :150], emotion, mask[:, :150])
    )


def test_the_losses_fall_as_features_come_apart():
    torch.manual_seed(0)
    a, b, c = torch.randn(3, 256, 4)
    assert orthogonality(a, b, c) < orthogonality(b, b, c) / 2
    labels = torch.arange(8) % 2
    assert (
        contrast(torch.eye(2)[labels], labels)
        < 0.05
        < contrast(torch.eye(2)[labels.sort()[0]], labels)
    )


def take(speaker, emotion, ids, counts, first_frame=0):
    ids, counts = np.array(ids), np.array(counts)
    return SimpleNamespace(
        speaker=speaker,
        emotion=emotion,
        ids=ids,
        counts=counts,
        first_frame=first_frame,
        sounds=ids > 0,
    )


def test_a_melody_unlike_the_takes_is_not_made_better_by_flattening_it():
    time, voiced = torch.arange(100.0)[None], torch.ones(1, 100)
    wanted, other = 0.2 * (time / 7).sin(), 0.2 * (time / 3).sin()
    same, unlike, flat = (melody_error(x, wanted, voiced) for x in (wanted + 1, other, other / 4))
    assert same < 0.03 < unlike < flat


def test_twins_share_a_speaker_and_sounds_and_are_lined_up_by_them():
    calm, angry = take(0, 0, [5, 6], [4, 2], 10), take(0, 1, [5, 0, 6], [8, 3, 6])
    others = take(1, 1, [5, 6], [1, 1]), take(0, 1, [5, 7], [1, 1])
    assert find_parallel([calm, angry, *others, calm]) == [[1], [0, 4], [], [], [1]]
    frames = matching_frames(np.array([-2, 0, 4, 9, 14, 17, 20]), angry, calm)
    assert frames.tolist() == [8, 10, 12, 14, 15, 16, 19]


@pytest.fixture
def converter():
    config = emotion_config.DiffEmotionConfig(
        sizes=emotion_config.SIZES["compact"],
        hub=emotion_config.HubConfig(width=8),
        emotions=("neutral", "sad"),
    )
    return DiffEmotionVc(config).eval().requires_grad_(False)


def test_a_reference_moves_towards_the_emotion_that_the_probe_hears(converter):
    converter.emotion_prototypes.normal_()
    converter.probe_bias[1] = 30
    features, mask = torch.randn(1, 12, 8), torch.ones(1, 3, 1)
    own, (heard, _) = (
        converter.emotion_encoder(features, mask),
        converter.encode_emotion(features, features, mask),
    )
    neutral, sad = converter.emotion_prototypes
    assert (heard[0, 0] - sad).norm() < min(
        (own[0, 0] - sad).norm(), (heard[0, 0] - neutral).norm()
    ) / 2
    assert not torch.allclose(heard[0, 0], sad, atol=1e-2)


def test_the_sources_colour_is_added_back_but_not_its_harmonics(converter):
    ripple = converter.drafter.ripple(torch.full((1, 1), 120.0))
    flat, tilt = torch.full((1, 1, 80), -5.0), torch.linspace(-1, 1, 80)
    missed = converter.missed(flat + tilt + ripple, flat)
    assert ripple.std() > 0.25
    assert (missed - tilt).std() < 0.1
