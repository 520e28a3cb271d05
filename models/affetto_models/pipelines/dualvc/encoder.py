"""Dual-mode convolution, and the CBHG encoder made of it.

A non-causal layer runs as a causal one whose output comes `lag` frames late. So both modes run
chunk by chunk through the same code, and a long file needs no more memory than a short one.
"""

import torch
from torch import Tensor, nn

from affetto_models.pipelines.dualvc.config import Sizes
from affetto_models.shared.streaming import Depthwise, Gru, Memory
from affetto_spec.pipelines.dualvc import MODES, Mode

PROJECTION_KERNEL, DROPOUT = 3, 0.05


class BasicConv(nn.Module):
    """This is a depthwise convolution between two pointwise ones."""

    def __init__(self, inputs: int, inner: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.expand, self.contract = nn.Linear(inputs, inner), nn.Linear(inner, outputs)
        self.depthwise, self.dropout = Depthwise(inner, kernel), nn.Dropout1d(DROPOUT)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        mixed = self.depthwise.run(self.expand(x), memory)
        out: Tensor = self.dropout(self.contract(mixed.relu()).mT).mT
        return out


class DualModeConv(nn.Module):
    """These are two basic convolutions that share no weights: one causal, and one centred."""

    def __init__(self, inputs: int, inner: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.modes = nn.ModuleDict({m: BasicConv(inputs, inner, outputs, kernel) for m in MODES})
        self.lag = {"streaming": 0, "whole": kernel // 2}

    def forward(self, x: Tensor, mode: Mode, memory: Memory) -> Tensor:
        out: Tensor = self.modes[mode](x, memory)
        return out


class Cbhg(nn.Module):
    """Convolution bank, highway network and a one-way GRU."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width, half = sizes.bottleneck, sizes.bottleneck // 2
        self.bank = nn.ModuleList(DualModeConv(width, half, half, k) for k in sizes.bank_kernels)
        self.projections = nn.ModuleList(
            DualModeConv(inputs, width, width, PROJECTION_KERNEL)
            for inputs in (half * len(self.bank), width)
        )
        self.highways = nn.ModuleList(nn.Linear(width, 2 * width) for _ in range(sizes.highways))
        self.gru, self.from_gru = Gru(width, half), nn.Linear(half, width)
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self._bank_lag = {"streaming": 0, "whole": max(sizes.bank_kernels) // 2}
        self.lag = {"streaming": 0, "whole": self._bank_lag["whole"] + 2 * (PROJECTION_KERNEL // 2)}

    def convolve(self, features: Tensor, mode: Mode, memory: Memory) -> Tensor:
        """Run the layers that differ between the modes."""
        branches = [
            memory.of(conv).delay(
                conv(features, mode, memory), self._bank_lag[mode] - conv.lag[mode]
            )
            for conv in self.bank
            if isinstance(conv, DualModeConv)
        ]
        x = torch.cat(branches, dim=2)
        x = torch.maximum(x, memory.of(self, "pooling").delay(x, 1))
        for projection in self.projections:
            x = projection(x, mode, memory)
        return x + memory.of(self, "residual").delay(features, self.lag[mode])

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        """Go from `convolve` to the paper's Z."""
        for highway in self.highways:
            gate, candidate = highway(x).chunk(2, dim=2)
            x = x + gate.sigmoid() * (candidate.relu() - x)
        z: Tensor = self.norm(x + self.from_gru(self.gru.run(x, memory)))
        return z
