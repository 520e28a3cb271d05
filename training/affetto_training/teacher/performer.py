"""Kokoro says a batch of lines, each in its own manner."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from affetto_frontend.text.symbols import PRIMARY
from affetto_spec.arrays import Samples, excerpt
from affetto_spec.shared import mel
from affetto_training.corpus.lessons import ONSET_UNITS, edges_of, steadily_voiced
from affetto_training.teacher import manner as parts
from affetto_training.teacher import melody
from affetto_training.teacher.kokoro import GRAPH, SAMPLE_RATE, download, style_of
from affetto_training.teacher.network import UNIT_SAMPLES, Network, Timing
from affetto_training.trainer import has_fast_bf16

TOKEN_BUCKET = 16
SPEECH_ENERGY, SILENT_ENERGY = 6.0, -9.5
"""Kokoro's energy curve in a vowel, and in silence."""
GAP_UNITS = 10
"""The silence after a carrier."""
RMS = 0.03
"""The level of neutral speech, which leaves room for a shout."""


class Line(NamedTuple):
    voice: str
    ids: list[int]
    symbols: list[str]
    carrier: int = 0
    """How many tokens after the first belong to a sentence that is said only to be cut off."""

    def gap(self, units: NDArray[np.int64]) -> slice:
        """Return the steps of the curves between the carrier and the line."""
        start = 2 * int(units[: self.carrier].sum())
        return slice(start, start + 2 * GAP_UNITS * bool(self.carrier))


class Score(NamedTuple):
    """How a batch of lines is to be said. Rows are padded with 0."""

    units: NDArray[np.int64]
    f0_hz: Samples
    energy: Tensor
    timing: Timing


class Performer:
    def __init__(self, axes: Tensor, device: torch.device) -> None:
        """`axes` is from `voice_axes`."""
        self.device, self._axes = device, axes.to(device)
        self._network = Network(download(GRAPH), device)

    @torch.no_grad()
    def plan(self, lines: Sequence[Line], manners: Tensor) -> Score:
        """Length, height and range are relative to the same line in the voice's own style."""
        network, rows, (ids, lengths) = self._network, len(lines), self._ids(lines)
        style = torch.cat([self._styles(lines, manners), self._styles(lines, 0 * manners)])
        text = network.read(ids, lengths).repeat(2, 1, 1)
        spans, styled = network.durations(text, lengths.repeat(2), style)
        moved, plain = spans.cpu().numpy().reshape(2, rows, -1)
        wanted = manners.cpu().numpy()
        units = np.array(
            [
                *map(_units, lines, moved, plain, wanted),
                *map(_units, lines, plain, plain, 0 * wanted),
            ]
        )
        both = Timing.of(torch.tensor(units, device=self.device))
        f0_hz, energy = network.curves(styled, both, style)
        curves = map(_melody, lines, units, *f0_hz.cpu().numpy().reshape(2, rows, -1), wanted)
        timing = Timing.of(torch.tensor(units[:rows], device=self.device))
        steps = 2 * timing.owners.shape[1]
        score = Score(
            units[:rows], np.stack(list(curves))[:, :steps], energy[:rows, :steps], timing
        )
        for row, line in enumerate(lines):
            if line.carrier:
                gap = line.gap(units[row])
                score.f0_hz[row, gap], score.energy[row, gap] = 0, SILENT_ENERGY
        return score

    def render(self, lines: Sequence[Line], manners: Tensor, score: Score) -> Tensor:
        """Return `(batch, samples)` at SAMPLE_RATE, with gradients to the manners' sound."""
        push = manners[:, parts.EFFORT, None]
        push = push + manners[:, parts.CONTRAST, None] * (score.energy - SPEECH_ENERGY)
        energy = score.energy + push * score.energy.sigmoid() * (score.energy != 0)
        sounds, style = self._network.sounds(*self._ids(lines)), self._styles(lines, manners)
        f0_hz = torch.tensor(score.f0_hz, device=self.device)
        with torch.autocast(self.device.type, torch.bfloat16, has_fast_bf16(self.device.type)):
            waves = self._network.decode(sounds, score.timing, f0_hz, energy, style)
        hz = np.fft.rfftfreq(waves.shape[1], 1 / SAMPLE_RATE)
        knots = [np.interp(hz, parts.COLOUR_HZ, row) for row in np.eye(len(parts.COLOUR_HZ))]
        colour_db = manners[:, parts.COLOUR] @ waves.new_tensor(np.array(knots))
        waves = torch.fft.irfft(torch.fft.rfft(waves) * 10 ** (colour_db / 20))
        return at_level(waves, manners[:, parts.LEVEL])

    def _ids(self, lines: Sequence[Line]) -> tuple[Tensor, Tensor]:
        lengths = [len(line.ids) for line in lines]
        width = -(-max(lengths) // TOKEN_BUCKET) * TOKEN_BUCKET
        ids = [line.ids + [0] * (width - len(line.ids)) for line in lines]
        return torch.tensor(ids, device=self.device), torch.tensor(lengths)

    def _styles(self, lines: Sequence[Line], manners: Tensor) -> Tensor:
        own = [style_of(line.voice, len(line.ids)) for line in lines]
        return manners.new_tensor(np.array(own)) + manners @ self._axes


def at_mel_rate(waves: Tensor) -> Tensor:
    samples = waves.shape[1] * mel.SAMPLE_RATE // SAMPLE_RATE
    narrow: Tensor = torch.fft.irfft(torch.fft.rfft(waves, norm="forward"), samples, norm="forward")
    return narrow


def at_level(waves: Tensor, level_db: Tensor) -> Tensor:
    """Set each row's loud parts this far above RMS, however much of it is silence."""
    power = waves.unflatten(1, (-1, UNIT_SAMPLES)).square().mean(dim=2)
    loud = power > power.amax(dim=1, keepdim=True) / 100
    rms = ((power * loud).sum(dim=1) / loud.sum(dim=1).clamp(min=1) + 1e-12).sqrt()
    levelled: Tensor = waves * (RMS * 10 ** (level_db / 20) / rms)[:, None]
    return levelled


def _units(line: Line, spans: Samples, plain: Samples, manner: Samples) -> NDArray[np.int64]:
    """Each token sounds in the time of the one before it, and the ends are silence."""
    count = len(line.ids)
    spans, inner = spans[:count].copy(), slice(1, max(count - 3, 2))
    stressed = np.array([symbol == PRIMARY for symbol in line.symbols])
    closed = np.array([symbol[:1] in melody.OBSTRUENTS for symbol in [*line.symbols[1:], ""]])
    spans[inner] *= np.exp(manner[parts.STRESS] * stressed + manner[parts.CLOSURE] * closed)[inner]
    spans[inner] *= np.exp(manner[parts.LENGTH]) * plain[inner].sum() / spans[inner].sum()
    if line.carrier:
        spans[line.carrier : line.carrier + 2] = GAP_UNITS, ONSET_UNITS
    return excerpt(spans.round().clip(1).astype(np.int64), 0, len(plain))


def _melody(
    line: Line, units: NDArray[np.int64], f0_hz: Samples, plain_hz: Samples, manner: Samples
) -> Samples:
    if not (steadily_voiced(f0_hz).any() and steadily_voiced(plain_hz).any()):
        return f0_hz
    units = units[: len(line.ids)]
    stressed = np.repeat([symbol == PRIMARY for symbol in line.symbols], 2 * units)
    shape = melody.Shape(*manner[parts.SHAPE])
    f0_hz = melody.shaped(f0_hz, plain_hz, excerpt(stressed, 0, len(f0_hz)), shape)
    if steadily_voiced(f0_hz).any():
        f0_hz = melody.with_rises(f0_hz, line.symbols, edges_of(units.tolist()))
    return f0_hz.clip(max=mel.MAX_F0_HZ)
