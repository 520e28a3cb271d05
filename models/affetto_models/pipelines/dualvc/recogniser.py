"""The causal phoneme recogniser, whose narrowest layer gives the bottleneck features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from affetto_models.pipelines.dualvc.config import Sizes
from affetto_models.shared.spectra import Magnitudes
from affetto_models.shared.streaming import Depthwise, Memory
from affetto_spec.shared.mel import BANDS, FLOOR, HOP_SAMPLES, filter_bank

# Half the mel contract's window: sharper in time, and blinder to the source's pitch.
WINDOW_HOPS = 2
BINS, KERNEL = WINDOW_HOPS * HOP_SAMPLES // 2, 9


def shape_and_level(mel: Tensor) -> Tensor:
    """Return a log mel as `bands + 1` features of about unit size."""
    level = mel.mean(dim=2, keepdim=True)
    return torch.cat([mel - level, level + 8], dim=2) / 1.5


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise, self.norm = Depthwise(width, KERNEL), nn.LayerNorm(width)
        self.expand, self.contract = nn.Linear(width, 3 * width), nn.Linear(3 * width, width)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        mixed = x + self.depthwise.run(x, memory)
        out: Tensor = x + self.contract(self.expand(self.norm(mixed)).relu_())
        return out


class Recogniser(nn.Module):
    filter_bank: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.magnitudes = Magnitudes(2 * BINS, 2 * BINS, BINS)
        self.register_buffer("filter_bank", torch.tensor(filter_bank(2 * BINS).T[:BINS]), False)
        self.pre = nn.Linear(3 * (BANDS + 1), sizes.recogniser_width)
        self.blocks = nn.ModuleList(
            Block(sizes.recogniser_width) for _ in range(sizes.recogniser_blocks)
        )
        self.norm = nn.LayerNorm(sizes.recogniser_width)
        self.bottleneck = nn.Linear(sizes.recogniser_width, sizes.bottleneck)

    def log_mel(self, magnitudes: Tensor) -> Tensor:
        return (magnitudes @ self.filter_bank + FLOOR).log()

    def forward(self, mel: Tensor, memory: Memory) -> Tensor:
        """Turn `(batch, frames, bands)` from `log_mel` into `(batch, frames, bottleneck)`."""
        x = self.pre(memory.of(self).taps(shape_and_level(mel), 3))
        for block in self.blocks:
            x = block(x, memory)
        features = self.bottleneck(self.norm(x))
        return layer_norm(features, features.shape[2:])
