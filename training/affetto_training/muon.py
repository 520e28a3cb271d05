"""The Muon optimiser (Jordan et al., 2024), with steps of AdamW's size (Liu et al., 2025).

PyTorch's own always multiplies in bf16, which takes ten times as long on a CPU that lacks it.
"""

import math
from collections import defaultdict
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
        alike = defaultdict(list)
        for matrix in (p for p in group["params"] if p.grad is not None):
            alike[matrix.shape].append(matrix)
        # Matrices of one shape go together, since on a GPU each call costs more than its sums.
        for shape, matrices in alike.items():
            steps = _orthogonal(torch.stack([self._ahead(m) for m in matrices]).flatten(2))
            size = group["lr"] * ADAMW_RMS * math.sqrt(max(steps.shape[1:]))
            for matrix, step in zip(matrices, steps.reshape(-1, *shape), strict=True):
                matrix.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(step, alpha=size)

    def _ahead(self, matrix: Any) -> Tensor:
        """Update the matrix's momentum, and return its Nesterov gradient."""
        mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
        ahead: Tensor = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
        return ahead


def _orthogonal(x: Tensor) -> Tensor:
    """Return a batch of matrices with their singular values brought near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT).mT
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.bfloat16() if has_fast_bf16(x.device.type) else x
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
