"""An emotion may change a source's spectrum only broadly, and no faster than a syllable."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d

from affetto_spec.shared.mel import BANDS

COSINES, FRAMES = 12, 9


class BroadChange(nn.Module):
    """Finer differences between two drafts are mostly the actors' room, and sound rough."""

    cosines: Tensor
    window: Tensor

    def __init__(self) -> None:
        super().__init__()
        cosines = (torch.pi / BANDS * torch.arange(0.5, BANDS).outer(torch.arange(COSINES))).cos()
        window = torch.hann_window(FRAMES + 2, periodic=False)[1:-1]
        self.register_buffer("cosines", cosines / cosines.norm(dim=0), persistent=False)
        self.register_buffer("window", window.repeat(COSINES + 1, 1, 1), persistent=False)

    def forward(self, change: Tensor, mask: Tensor) -> Tensor:
        """Smooth `(batch, frames, bands)` of log mel, over the frames that are in the mask."""
        columns = torch.cat([change @ self.cosines * mask, mask], dim=2).mT
        sums = conv1d(columns, self.window, padding=FRAMES // 2, groups=COSINES + 1).mT
        return sums[..., :-1] / sums[..., -1:].clamp(min=0.01) @ self.cosines.T
