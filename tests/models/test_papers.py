"""The papers' equations, on inputs whose answers are known."""

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from affetto_models.pipelines.diemo_tts.model import DualConditioning
from affetto_models.pipelines.emoq_tts.reference import reverse_gradient
from affetto_models.shared.fastspeech.blocks import Stack
from affetto_models.shared.fastspeech.config import SIZES
from affetto_training.dets.durations import energy_score
from affetto_training.diemo_tts.clusters import cluster_emotions, neutral_cluster
from affetto_training.diemo_tts.dino import dino_loss
from affetto_training.emoq_tts.intensity import embedding_table, intensities, lda_direction

CORNERS = np.array([[1, 0, 0], [-1, 1, 0], [-1, -1, 0], [0, 0, 1], [0, 0, -1], [0, 0, 0]], float)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_the_energy_score_prefers_the_true_spread():
    real, first, second = torch.randn(3, 20_000)
    scores = [energy_score(s * first, s * second, real).mean() for s in (0, 0.5, 1, 2)]
    assert np.argmin(scores) == 2


def test_gradient_reversal():
    x = torch.tensor(3.0, requires_grad=True)
    (y := reverse_gradient(x, 0.5)).backward()
    assert (y, x.grad) == (3, -0.5)


def test_lda_discounts_the_noisy_axis():
    spread = torch.tensor([1.0, 5.0])
    neutral, emotional = torch.randn(4000, 2) * spread, torch.randn(4000, 2) * spread + 3
    assert lda_direction(emotional, neutral)[0] > 0.98


def test_intensity_ignores_outliers_and_fills_every_level():
    emotional = torch.cat([torch.linspace(1, 2, 100), torch.tensor([50.0])])[:, None].repeat(1, 2)
    intensity, kept = intensities(emotional, torch.randn(100, 2) / 100)
    assert kept.tolist() == [True] * 100 + [False]
    torch.testing.assert_close(intensity[:100], torch.linspace(0, 1, 100), atol=1e-3, rtol=0)
    table = embedding_table(emotional[kept], intensity[kept], 4)
    assert table[:, 0].tolist() == pytest.approx([1.125, 1.375, 1.625, 1.875], abs=0.01)
    assert embedding_table(emotional[:2], torch.tensor([0.0, 1.0]), 4).isfinite().all()


def test_clusters_line_up_across_speakers_with_neutral_in_the_middle():
    assert neutral_cluster(CORNERS) == 5
    random = np.random.default_rng(0)
    truth, speakers = np.tile(np.arange(6).repeat(5), 4), np.arange(4).repeat(30)
    points = CORNERS[truth] * (1 + speakers[:, None]) + speakers[:, None] * 3
    found = cluster_emotions(
        points + random.normal(0, 0.03, (120, 3)), speakers, frozenset({0, 1, 2})
    )
    assert not found[(speakers == 3) | (truth == 5)].any()
    assert len(set(zip(truth[:90], found[:90], strict=True))) == len(set(found)) == 6


def test_dino_compares_each_long_crop_with_the_other_crops_only():
    e, h = normalize(torch.randn(1, 4, 8), dim=-1), 10 * torch.eye(4)[None]
    agreeing_second = torch.cat([-e, e]), torch.cat([-h, h])
    assert dino_loss((e, h), agreeing_second) == pytest.approx(0, abs=1e-4)
    assert dino_loss((e, h), (torch.cat([e, -e]), torch.cat([h, h]))) == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("size", SIZES)
@torch.no_grad()
def test_a_conditioned_decoder_window_equals_the_whole(size):
    sizes = SIZES[size]
    stack = Stack(sizes.width, sizes.heads, sizes.decoder, lambda: DualConditioning(sizes))
    torch.nn.init.normal_(stack.blocks[0].style.out.weight, std=0.1)
    reach, x = sizes.decoder.reach, torch.randn(1, 200, sizes.width)
    mask = (torch.arange(200) < 110).float()[None, :, None]
    speaker, emotion = torch.randn(1, 1, sizes.width), torch.randn(1, 1, sizes.emotion_width)
    whole = stack(x[:, :110], mask[:, :110], speaker, emotion)
    window = stack(x[:, 20:], mask[:, 20:], speaker, emotion)
    torch.testing.assert_close(window[:, reach:90], whole[:, 20 + reach :], atol=1e-4, rtol=0)
    for styles in ((-speaker, emotion), (speaker, -emotion)):
        assert (stack(x[:, :110], mask[:, :110], *styles) - whole).abs().max() > 0.01
