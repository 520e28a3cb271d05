"""Excerpts of a bank of clean speech, each beside a poor recording of it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.fft import irfft, rfft

from affetto_spec.pipelines.dualvc import AHEAD_SAMPLES
from affetto_spec.shared.mel import HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ
from affetto_training.dualvc.bank import MARGIN_FRAMES, Bank, at
from affetto_training.dualvc.degradation import raise_pitch, record_again, uniform

GROUPS, FRAMES = 4, 160
AHEAD_FRAMES = AHEAD_SAMPLES // HOP_SAMPLES
HOPS = range(216, 305, 8)
"""A group is played at one of these many samples to a hop, which moves its pitch and formants."""
RAISED_ROWS, RAISED_HZ, MAX_RAISE = slice(5, None, 13), (280.0, 540.0), 2.6
NOISE_ONLY_SHARE = 0.03


class Batch(NamedTuple):
    heard: Tensor
    """Samples `(rows, FRAMES * hop)`, which run `AHEAD_SAMPLES` ahead of the frames."""
    dry: Tensor
    touched: Tensor
    said: Tensor
    """The speech before it was recorded again."""
    positions: Tensor
    """Where each frame is in the bank."""
    f0_hz: Tensor
    voiced: Tensor


def _group(bank: Bank, weights: Tensor, rows: int, hop: int) -> tuple[Tensor, ...]:
    """Return waves, each frame's position in the bank, and the speed."""
    firsts = bank.choose(weights, rows, FRAMES)
    firsts = firsts.where(uniform(firsts, 0, 1) > NOISE_ONLY_SHARE, MARGIN_FRAMES // 4)
    offsets = torch.arange(FRAMES * hop, device=bank.device) + HOP_SAMPLES // 2
    wave, speed = bank.samples.view(-1)[firsts * HOP_SAMPLES + offsets].float(), hop / HOP_SAMPLES
    wave = irfft(rfft(wave), FRAMES * HOP_SAMPLES) / speed
    steps = torch.arange(FRAMES, dtype=torch.float64, device=bank.device) + 1 - AHEAD_FRAMES
    return wave, firsts + steps * speed, torch.full_like(wave[:, :1], speed)


def draw(bank: Bank, weights: Tensor, rows: int) -> Batch:
    """Rows take the groups in turn. The first group is played as it was recorded."""
    hops = HOP_SAMPLES, *(HOPS[n] for n in torch.randint(len(HOPS), (GROUPS - 1,)).tolist())
    groups = [_group(bank, weights, rows // GROUPS, hop) for hop in hops]
    wave, positions, speed = (torch.stack(x, 1).flatten(0, 1) for x in zip(*groups, strict=True))
    hop_centres = (positions + speed * (AHEAD_FRAMES - 0.5))[RAISED_ROWS]
    log_f0, voiced = (at(column, hop_centres)[..., 0] for column in (bank.log_f0, bank.voiced))
    low_hz = log_f0.exp() * speed[RAISED_ROWS]
    ratio = (uniform(low_hz, *RAISED_HZ) / low_hz.mean(1, keepdim=True)).clamp(1, MAX_RAISE)
    wave[RAISED_ROWS] = raise_pitch(wave[RAISED_ROWS], low_hz, voiced, ratio)
    speed[RAISED_ROWS] *= ratio
    f0_hz = (at(bank.log_f0, positions).exp() * speed[..., None]).clamp(MIN_F0_HZ, MAX_F0_HZ)
    return Batch(*record_again(wave), wave, positions, f0_hz, at(bank.voiced, positions))
