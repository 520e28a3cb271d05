"""The Muon optimiser (Jordan et al., 2024), with steps of AdamW's size (Liu et al., 2025).

PyTorch's own always multiplies in bf16, which takes ten times as long on a CPU that lacks it.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from affetto_models.shared.layers import CausalConv
from affetto_training.trainer import adamw, has_fast_bf16

MOMENTUM, WEIGHT_DECAY, ADAMW_RMS = 0.95, 0.05, 0.2
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 4


def muon(module: nn.Module, rate: float) -> list[Optimizer]:
    """Muon for linear layers and convolutions, which learn more from each step with it.

    AdamW takes the rest.
    """
    matrices = [m.weight for m in module.modules() if isinstance(m, nn.Linear | CausalConv)]
    matrices = [matrix for matrix in matrices if matrix.requires_grad]
    rest = (p for p in module.parameters() if all(p is not matrix for matrix in matrices))
    return [Muon(matrices, {"lr": rate}), adamw(rest, rate, momentum=0.9)]


class Muon(Optimizer):
    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in (p for p in group["params"] if p.grad is not None):
            mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            ahead = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
            step = _orthogonal(ahead.flatten(1))
            size = group["lr"] * ADAMW_RMS * math.sqrt(max(step.shape))
            matrix.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(step.reshape_as(matrix), alpha=size)


def _orthogonal(x: Tensor) -> Tensor:
    """Return `x` with its singular values brought near 1."""
    if x.shape[0] > x.shape[1]:
        return _orthogonal(x.T).T
    x = x / x.norm().clamp(min=1e-7)
    x = x.bfloat16() if has_fast_bf16(x.device.type) else x
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
