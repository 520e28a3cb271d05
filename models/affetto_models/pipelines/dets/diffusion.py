"""The forward process that both of DETS's generators invert in a single step (T = 1).

With one step, the posterior q(x_{t-1} | x_0, x_t) of Eq. 3 and 4 is x_0 itself.
"""

import math

import torch
from torch import Tensor, nn

STEPS = 1
# The variance-preserving schedule, with beta rising from 0.1 to 40, taken in one step. It leaves
# no trace of x_0, so that synthesis can start from plain noise.
ALPHA_BAR = math.exp(-(0.1 + 40) / 2)


def last_step(like: Tensor) -> Tensor:
    """t = T for each row of `like`."""
    return torch.full((like.shape[0],), STEPS, dtype=torch.long, device=like.device)


def diffuse(x_0: Tensor) -> Tensor:
    """Eq. 1: draw x_t from q(x_t | x_0) at t = T."""
    return math.sqrt(ALPHA_BAR) * x_0 + math.sqrt(1 - ALPHA_BAR) * torch.randn_like(x_0)


class StepEmbedding(nn.Module):
    """t `(batch,)`, counted from 1, to `(batch, width, 1)`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(STEPS, width, 1))

    def forward(self, t: Tensor) -> Tensor:
        return self.table.index_select(0, t - 1)
