"""This layer reshapes each mel frame of a stock voice into that of a cloned one.

Voice files store its weights, so what it computes is part of their format and must not change.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from affetto_spec.shared.mel import BANDS, FLOOR
from affetto_spec.shared.timbre import KNOTS, SHAPES

QUIET_LEVEL = -8.0
"""The change fades out below this level, so that a recording's room is not added to the pauses."""


class Timbre(nn.Module):
    """The change is too smooth to move a harmonic, so it suits any pitch and any emotion."""

    curves: Tensor
    averages: Tensor

    def __init__(self) -> None:
        super().__init__()
        knots = np.linspace(0, BANDS - 1, KNOTS)
        bumps = np.exp(-0.5 * ((np.arange(BANDS) - knots[:, None]) / (0.6 * knots[1])) ** 2)
        curves = torch.tensor(np.where(bumps > 1e-6, bumps / bumps.sum(axis=0), 0)).float()
        self.register_buffer("curves", curves, False)
        self.register_buffer("averages", (curves / curves.sum(dim=1, keepdim=True)).T, False)

    def envelope(self, mel: Tensor) -> Tensor:
        """Turn a log mel `(..., bands)` into its log envelope `(..., KNOTS)`."""
        return (mel.exp() @ self.averages + FLOOR).log()

    def features(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        """Return the network's input `(..., KNOTS + 1)`, and each frame's level `(..., 1)`."""
        level = (mel.exp().mean(dim=-1, keepdim=True) + FLOOR).log()
        return torch.cat([self.envelope(mel) - level + 1.4, level + 4.5], dim=-1) / 2, level

    def change(self, features: Tensor, level: Tensor, weights: Tensor) -> Tensor:
        """Return what to add to `(batch, frames, bands)`, given `weights` `(batch, SIZE)`."""
        parts = weights.split([rows * columns for rows, columns in SHAPES], dim=1)
        first, bias, second, offset = map(torch.unflatten, parts, [1] * len(SHAPES), SHAPES)
        knots = silu(features @ first + bias) @ second + offset
        return knots @ self.curves * (2 * (level - QUIET_LEVEL)).sigmoid()

    def forward(self, mel: Tensor, weights: Tensor) -> Tensor:
        return mel + self.change(*self.features(mel), weights)
