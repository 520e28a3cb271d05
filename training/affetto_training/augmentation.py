"""Recordings as another mouth, room and microphone would have given them."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate

from affetto_spec.arrays import excerpt
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_training.fastspeech.examples import NEUTRAL_LOG_RMS, Example

CLEAN_SHARE, NARROW_SHARE, ECHO_SHARE = 0.5, 0.08, 0.2
# In nepers; 1 is 8.7 dB.
GAINS, NOISE_BELOW, CLEAN_NOISE_BELOW, COLOUR = (-3.0, 1.3), (2.0, 5.0), 8.0, 0.45


def uniform(rows: int, low: float, high: float) -> Tensor:
    return torch.empty(rows, 1, 1).uniform_(low, high)


def windows(examples: Sequence[Example], ends: NDArray[np.float64], size: int) -> Tensor:
    """Return `(rows, frames, size)` samples in fp16 that end at `ends` `(rows, frames)`, at the
    usual level.
    """
    rows = []
    for example, own in zip(examples, ends.astype(np.int64), strict=True):
        samples = torch.from_numpy(excerpt(example.clip.samples, own[0] - size, own[-1]))
        rows.append((samples * math.exp(example.log_gain)).unfold(0, size, 1)[own - own[0]])
    return torch.stack(rows)


def _warp(magnitudes: Tensor, ratio: Tensor) -> Tensor:
    """Move formants and harmonics up by `ratio` `(rows, 1, 1)`."""
    bins = magnitudes.shape[2]
    source = (torch.arange(bins) / ratio).clamp(max=bins - 1.001)
    below = source.long().expand_as(magnitudes)
    return magnitudes.gather(2, below).lerp(magnitudes.gather(2, below + 1), source.frac())


def _colour(rows: int, bins: int, depth: float) -> Tensor:
    """Return a smooth random gain for each bin, which turns faster at low frequencies."""
    curve = interpolate(torch.randn(rows, 1, 7) * depth, 4 * bins, mode="linear")
    return curve[..., (torch.linspace(0, 1, bins).sqrt() * (4 * bins - 1)).long()].exp()


def _record_again(magnitudes: Tensor, bin_hz: float) -> Tensor:
    """Echo, noise, colour, bandwidth and level, for `(rows, frames, bins)` at the usual level."""
    rows, frames, bins = magnitudes.shape
    power = magnitudes.square()
    lags = torch.arange(frames)[:, None] - torch.arange(frames)
    echo = uniform(rows, 0.3, 0.8) ** lags.clamp(min=0) * (lags > 0) * uniform(rows, 0, 0.15)
    some = int(ECHO_SHARE * rows)
    chosen = torch.randperm(rows)[:some]
    power[chosen] += echo[chosen] @ power[chosen]
    below = uniform(rows, *NOISE_BELOW).where(uniform(rows, 0, 1) > CLEAN_SHARE, CLEAN_NOISE_BELOW)
    pinkness = (torch.arange(bins) * bin_hz / 500 + 0.1) ** uniform(rows, -1, 0)
    noise = (NEUTRAL_LOG_RMS - below).exp() * pinkness * _colour(rows, bins, COLOUR)
    # One draw for all rows: random numbers cost more than the rest of this function.
    power += noise.square() * torch.empty_like(power[0]).exponential_()
    top_hz = uniform(rows, 3400, 7000).where(uniform(rows, 0, 1) < NARROW_SHARE, SAMPLE_RATE)
    passed = ((top_hz - torch.arange(bins) * bin_hz) / 60).sigmoid()
    gain = _colour(rows, bins, COLOUR) * passed * uniform(rows, *GAINS).exp()
    return power.sqrt() * gain


def distort(magnitudes: Tensor, bin_hz: float, max_warp: float) -> tuple[Tensor, Tensor]:
    """Return the spectra of another recording, and the ratio by which each row's pitch rose."""
    with magnitudes.device:
        ratio = max_warp ** uniform(len(magnitudes), -1, 1)
        return _record_again(_warp(magnitudes, ratio), bin_hz), ratio
