"""The source-filter head: a pulse train and noise, each through a filter that changes in time.

Filters come twice a frame. Each acts on a Hann-windowed segment one hop long: the first centred on
the frame, the second on its end. Their responses run forward in time only, so that a frame's
samples need no F0 past the next frame's.

The pulses are made at the mel's rate, whatever the output's. Above 8 kHz there is only noise.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from affetto_models.shared.spectra import InverseDft, RealDft
from affetto_models.shared.streaming import Memory
from affetto_spec.shared.mel import HOP_SAMPLES, SAMPLE_RATE, band_edges_hz

RESPONSE_HOPS = 2
PULSE_BINS = RESPONSE_HOPS * HOP_SAMPLES // 2 + 1
REACH_FRAMES = 2
"""These are frames that a filter's response runs on past its own."""
PULSE_HALF_WIDTH = 10.0
PULSE_BANDWIDTH = 0.95
MAX_LOG_GAIN = 3.0


def pulse_train(f0_hz: Tensor, phase: Tensor) -> Tensor:
    """Return band-limited pulses of unit power, from each frame's centre to the next one's.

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
    """Turn `(batch, frames + 1, hop)` between centres into segments `(batch, 2 * frames, hop)`."""
    half = spans.shape[2] // 2
    centred = torch.cat([spans[:, :-1, half:], spans[:, 1:, :half]], dim=2)
    return torch.stack([centred, spans[:, 1:]], dim=2).flatten(1, 2)


def _spread(bins: int, sample_rate: float) -> NDArray[np.float64]:
    """Return `(bands, bins)` that interpolates mel bands onto a linear scale."""
    centres, hz = band_edges_hz()[1:-1], np.linspace(0, sample_rate / 2, bins)
    return np.stack([np.interp(hz, centres, row) for row in np.eye(len(centres))])


def _minimum_phase() -> NDArray[np.float64]:
    """Return `(bins, bins)` from a log magnitude to the phase of its causal filter."""
    cepstra = np.fft.irfft(np.eye(PULSE_BINS))[:, : PULSE_BINS - 1]
    return np.asarray(2 * np.fft.rfft(cepstra, 2 * (PULSE_BINS - 1)).imag.round(12))


class SourceFilter(nn.Module):
    pulse_spread: Tensor
    noise_spread: Tensor
    minimum_phase: Tensor
    root_hann: Tensor
    taper: Tensor

    def __init__(self, hop_samples: int, voiced_noise: float) -> None:
        super().__init__()
        self.hop_samples, scale = hop_samples, hop_samples / HOP_SAMPLES
        self.voiced_noise = voiced_noise
        self.controls = [PULSE_BINS, PULSE_BINS, hop_samples // 2 + 1]
        response = RESPONSE_HOPS * hop_samples
        # The window and the taper are scaled so that controls give one spectrum at any rate.
        root_hann = np.sqrt(np.hanning(hop_samples + 1)[:-1] * np.sqrt(scale))
        self.pulse_dft = RealDft(np.hanning(HOP_SAMPLES + 1)[:-1], RESPONSE_HOPS * HOP_SAMPLES)
        self.noise_dft = RealDft(root_hann, hop_samples)
        self.pulse_inverse = InverseDft(PULSE_BINS, response)
        self.noise_inverse = InverseDft(self.controls[2], hop_samples)
        # A response longer than its buffer wraps round, and would click at both ends.
        corners = [0, 8 * scale, response - 64 * scale, response]
        constants = {
            "pulse_spread": _spread(PULSE_BINS, SAMPLE_RATE),
            "noise_spread": _spread(self.controls[2], SAMPLE_RATE * scale),
            "minimum_phase": _minimum_phase(),
            "root_hann": root_hann,
            "taper": np.interp(np.arange(response), corners, [0, scale, scale, 0]),
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(
        self, envelope: Tensor, controls: Tensor, pulses: Tensor, noise: Tensor, memory: Memory
    ) -> Tensor:
        """Return samples `(batch, frames * hop_samples)`.

        `controls` `(batch, 2 * frames, n)` are offsets from the log-mel `envelope`
        `(batch, 2 * frames, bands)`. Both sources are `(batch, frames + 1, their hop)`, from the
        centre of the frame before the first.
        """
        gain, turn, hiss = controls.split(self.controls, dim=-1)
        log_gain = (envelope @ self.pulse_spread + gain).clamp(max=MAX_LOG_GAIN)
        gain, turn = log_gain.exp(), log_gain @ self.minimum_phase + turn
        real, imaginary = self.pulse_dft(_segments(pulses))
        along, across = gain * turn.cos(), gain * turn.sin()
        voiced = self.pulse_inverse(
            real * along - imaginary * across, real * across + imaginary * along
        )
        hiss = (envelope @ self.noise_spread + hiss).clamp(max=MAX_LOG_GAIN)
        hiss = hiss.exp() if self.training else self._under_pulses(hiss, log_gain)
        real, imaginary = self.noise_dft(_segments(noise))
        unvoiced = self.noise_inverse(real * hiss, imaginary * hiss) * self.root_hann
        responses = voiced * self.taper + pad(unvoiced, (0, voiced.shape[2] - self.hop_samples))
        overlap = 2 * RESPONSE_HOPS - 1
        pieces = (
            memory.of(self, "responses").extend(responses, overlap).split(self.hop_samples // 2, -1)
        )
        shifted = [piece[:, overlap - lag : -lag or None] for lag, piece in enumerate(pieces)]
        wave: Tensor = sum(shifted[1:], shifted[0]).flatten(1)
        return wave

    def _under_pulses(self, log_hiss: Tensor, log_gain: Tensor) -> Tensor:
        """Return the noise's gain, lowered in the bins where the pulses are the louder.

        Training fills the gaps between harmonics with noise, as a hedge against small errors of
        F0. Played in full, that is heard as hoarseness.
        """
        pulses = log_gain[..., ::RESPONSE_HOPS]
        voiced = (2 * (pulses - log_hiss[..., : pulses.shape[2]])).sigmoid()
        voiced = pad(voiced, (0, log_hiss.shape[2] - pulses.shape[2]))
        return log_hiss.exp() * (1 - (1 - self.voiced_noise) * voiced)
