"""The causal phoneme recogniser, whose narrowest layer gives the bottleneck features."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from affetto_models.dualvc.config import Sizes
from affetto_models.spectra import Magnitudes
from affetto_models.streaming import Depthwise, Memory
from affetto_spec.mel import BANDS, FLOOR, HOP_SAMPLES, SAMPLE_RATE, band_edges_hz

# Half the mel contract's window: sharper in time, and blinder to the source's pitch.
WINDOW_HOPS = 2
BINS, KERNEL = WINDOW_HOPS * HOP_SAMPLES // 2, 9


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise, self.norm = Depthwise(width, KERNEL), nn.LayerNorm(width)
        self.expand, self.contract = nn.Linear(width, 3 * width), nn.Linear(3 * width, width)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        mixed = x + self.depthwise.over(memory.extend(x, self.depthwise.history))
        out: Tensor = x + self.contract(self.expand(self.norm(mixed)).relu_())
        return out


class Recogniser(nn.Module):
    filter_bank: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.magnitudes = Magnitudes(2 * BINS, 2 * BINS, BINS)
        edges, hz = band_edges_hz(), np.arange(BINS) * SAMPLE_RATE / (2 * BINS)
        bank = np.stack([np.interp(hz, edges[b : b + 3], [0, 1, 0]) for b in range(BANDS)], axis=1)
        self.register_buffer("filter_bank", torch.tensor(bank / bank.sum(0)).float(), False)
        self.pre = nn.Linear(3 * (BANDS + 1), sizes.recogniser_width)
        self.blocks = nn.ModuleList(
            Block(sizes.recogniser_width) for _ in range(sizes.recogniser_blocks)
        )
        self.norm = nn.LayerNorm(sizes.recogniser_width)
        self.bottleneck = nn.Linear(sizes.recogniser_width, sizes.bottleneck)

    def log_mel(self, magnitudes: Tensor) -> Tensor:
        return (magnitudes @ self.filter_bank + FLOOR).log()

    def forward(self, mel: Tensor, memory: Memory) -> Tensor:
        """`(batch, frames, bands)` from `log_mel` to `(batch, frames, bottleneck)`."""
        level = mel.mean(dim=2, keepdim=True)
        x = self.pre(memory.taps(torch.cat([mel - level, level + 8], dim=2) / 1.5, 3))
        for block in self.blocks:
            x = block(x, memory)
        features = self.bottleneck(self.norm(x))
        return layer_norm(features, features.shape[2:])
