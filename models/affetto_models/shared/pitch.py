"""A small causal pitch tracker that runs inside a graph.

It uses only operations that round alike however the frames are batched or cut into chunks. Its
output is summed into a phase, where the last bit of each frame would add up.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from affetto_models.shared.spectra import Magnitudes
from affetto_models.shared.streaming import Memory
from affetto_spec.shared.mel import HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ, SAMPLE_RATE

WINDOW_HOPS, FFT_SAMPLES, BINS = 3, 1024, 128
CANDIDATES, WIDTH, DILATIONS = 128, 128, (1, 2)
SHARPNESS = 2.0


class PitchTracker(nn.Module):
    candidates_hz: Tensor
    comb: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.magnitudes = Magnitudes(WINDOW_HOPS * HOP_SAMPLES, FFT_SAMPLES, BINS)
        candidates = np.geomspace(MIN_F0_HZ, MAX_F0_HZ, CANDIDATES)
        harmonic = np.arange(BINS)[:, None] * SAMPLE_RATE / FFT_SAMPLES / candidates
        comb = np.cos(2 * np.pi * harmonic) * (harmonic > 0.25) / np.sqrt(harmonic + 1) / 8
        for name, values in (("candidates_hz", candidates), ("comb", comb)):
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)
        self.pre = nn.Linear(BINS + CANDIDATES, WIDTH)
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.out = nn.Linear(WIDTH, CANDIDATES + 1)

    def logits(self, magnitudes: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Return the logits of each candidate F0, and of being voiced."""
        spectrum = layer_norm(magnitudes.sqrt(), (BINS,), eps=1e-6)
        x = self.pre(torch.cat([spectrum, spectrum @ self.comb], dim=2)).relu()
        for layer, dilation in zip(self.layers, DILATIONS, strict=True):
            x = x + layer(memory.of(layer).taps(x, 3, dilation)).relu()
        pitch, voiced = self.out(x).float().split([CANDIDATES, 1], dim=2)
        return pitch, voiced

    def forward(self, windows: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """F0 in hertz and the chance of voice, both `(batch, frames, 1)`."""
        pitch, voiced = self.logits(self.magnitudes(windows), memory)
        return (pitch * SHARPNESS).softmax(dim=2) @ self.candidates_hz[:, None], voiced.sigmoid()
