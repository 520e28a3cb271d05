"""The source-filter head: a pulse train and noise, each through a filter that changes in time.

Filters come twice a frame. Each acts on a Hann-windowed segment one hop long: the first centred on
the frame, the second on its end. Their responses run forward in time only, so that a frame's
samples need no F0 past the next frame's.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from affetto_spec.mel import HOP_SAMPLES, SAMPLE_RATE, band_edges_hz

SEGMENT, STRIDE = HOP_SAMPLES, HOP_SAMPLES // 2
RESPONSE = 2 * SEGMENT
PULSE_BINS, NOISE_BINS = RESPONSE // 2 + 1, SEGMENT // 2 + 1
CONTROLS = 2 * PULSE_BINS + NOISE_BINS
REACH_FRAMES = 2
"""Frames that a filter's response runs on past its own."""
PULSE_HALF_WIDTH = 10.0
PULSE_BANDWIDTH = 0.95
MAX_LOG_GAIN = 3.0


class RealDft(nn.Module):
    """An FFT in PyTorch, and the same as matrices when exported: TensorRT has no DFT."""

    analysis: Tensor
    synthesis: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        forward, bins = np.fft.rfft(np.eye(SEGMENT), size), np.eye(size // 2 + 1)
        analysis = np.concatenate([forward.real, forward.imag], axis=1)
        synthesis = np.concatenate([np.fft.irfft(bins), np.fft.irfft(1j * bins)])
        for name, matrix in (("analysis", analysis), ("synthesis", synthesis)):
            self.register_buffer(name, torch.tensor(matrix).float(), persistent=False)

    def forward(self, segments: Tensor) -> tuple[Tensor, Tensor]:
        if torch.compiler.is_exporting():
            real, imaginary = (segments @ self.analysis).chunk(2, dim=-1)
            return real, imaginary
        bins = torch.fft.rfft(segments, self.size)
        return bins.real, bins.imag

    def inverse(self, real: Tensor, imaginary: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return torch.cat([real, imaginary], dim=-1) @ self.synthesis
        samples: Tensor = torch.fft.irfft(torch.complex(real, imaginary))
        return samples


def pulse_train(f0_hz: Tensor, phase: Tensor) -> Tensor:
    """Band-limited pulses of unit power, from each frame's centre to the next one's.

    `(batch, frames)` to `(batch, frames - 1, hop)`. F0 moves linearly in between.
    """
    n = torch.arange(HOP_SAMPLES, device=f0_hz.device, dtype=f0_hz.dtype)
    rate = f0_hz[..., None] / SAMPLE_RATE
    rise = (rate[:, 1:] - rate[:, :-1]) * (n / HOP_SAMPLES)
    cycles = phase[:, :-1, None] + (rate[:, :-1] + rise / 2) * n
    period = 1 / (rate[:, :-1] + rise)
    distance = ((cycles - cycles.round()) * period).abs().clamp(1e-4, PULSE_HALF_WIDTH)
    angle = math.pi * PULSE_BANDWIDTH * distance
    taper = 0.5 + 0.5 * (math.pi / PULSE_HALF_WIDTH * distance).cos()
    return angle.sin() / angle * taper * period.sqrt()


def _segments(spans: Tensor) -> Tensor:
    """`(batch, frames + 1, hop)` between centres to the `(batch, 2 * frames, hop)` segments."""
    centred = torch.cat([spans[:, :-1, STRIDE:], spans[:, 1:, :STRIDE]], dim=2)
    return torch.stack([centred, spans[:, 1:]], dim=2).flatten(1, 2)


def _spread(bins: int) -> NDArray[np.float64]:
    """`(bands, bins)` that interpolates mel bands onto a linear scale."""
    centres, hz = band_edges_hz()[1:-1], np.linspace(0, SAMPLE_RATE / 2, bins)
    return np.stack([np.interp(hz, centres, row) for row in np.eye(len(centres))])


def _minimum_phase() -> NDArray[np.float64]:
    """`(bins, bins)` from a log magnitude to the phase of its causal filter."""
    cepstra = np.fft.irfft(np.eye(PULSE_BINS))[:, : RESPONSE // 2]
    return np.asarray(2 * np.fft.rfft(cepstra, RESPONSE).imag)


class SourceFilter(nn.Module):
    pulse_spread: Tensor
    noise_spread: Tensor
    minimum_phase: Tensor
    hann: Tensor
    taper: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.pulse_dft, self.noise_dft = RealDft(RESPONSE), RealDft(SEGMENT)
        constants = {
            "pulse_spread": _spread(PULSE_BINS),
            "noise_spread": _spread(NOISE_BINS),
            "minimum_phase": _minimum_phase(),
            "hann": np.hanning(SEGMENT + 1)[:-1],
            # A response longer than its buffer wraps round, and would click at both ends.
            "taper": np.interp(np.arange(RESPONSE), [0, 8, RESPONSE - 64, RESPONSE], [0, 1, 1, 0]),
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(self, envelope: Tensor, controls: Tensor, pulses: Tensor, noise: Tensor) -> Tensor:
        """Samples `(batch, (frames - REACH_FRAMES) * hop)` for all but the first frames.

        `controls` `(batch, 2 * frames, CONTROLS)` are offsets from the log-mel `envelope`
        `(batch, 2 * frames, bands)`. Both sources are `(batch, frames + 1, hop)`, from the centre
        of the frame before the first.
        """
        gain, turn, hiss = controls.split([PULSE_BINS, PULSE_BINS, NOISE_BINS], dim=-1)
        log_gain = (envelope @ self.pulse_spread + gain).clamp(max=MAX_LOG_GAIN)
        gain, turn = log_gain.exp(), log_gain @ self.minimum_phase + turn
        real, imaginary = self.pulse_dft(_segments(pulses) * self.hann)
        along, across = gain * turn.cos(), gain * turn.sin()
        voiced = self.pulse_dft.inverse(
            real * along - imaginary * across, real * across + imaginary * along
        )
        hiss = (envelope @ self.noise_spread + hiss).clamp(max=MAX_LOG_GAIN).exp()
        real, imaginary = self.noise_dft(_segments(noise) * self.hann.sqrt())
        unvoiced = self.noise_dft.inverse(real * hiss, imaginary * hiss) * self.hann.sqrt()
        pieces = (voiced * self.taper + pad(unvoiced, (0, RESPONSE - SEGMENT))).split(STRIDE, -1)
        first = 2 * REACH_FRAMES
        shifted = [piece[:, first - lag : -lag or None] for lag, piece in enumerate(pieces)]
        wave: Tensor = sum(shifted[1:], shifted[0]).flatten(1)
        return wave
