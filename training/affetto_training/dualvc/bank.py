"""A corpus laid end to end on the training device, so that batches are drawn there."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from affetto_spec.shared.mel import HOP_SAMPLES, LEVEL
from affetto_training.corpus.features import Clip
from affetto_training.dualvc.degradation import uniform

GAP_FRAMES, MARGIN_FRAMES = 12, 512
"""Silence follows each clip, and more of it is at both ends of the bank."""


class Bank:
    """`samples` is `(frames, hop)`, and the other columns also have a row for each frame."""

    def __init__(self, clips: Sequence[Clip], device: torch.device) -> None:
        self._clips, self.device = clips, device
        self.lengths = torch.tensor([len(clip.mel) for clip in clips], device=self.device)
        spans = self.lengths + GAP_FRAMES
        self.starts = spans.cumsum(0) - spans + MARGIN_FRAMES
        self.frames = int(spans.sum()) + 2 * MARGIN_FRAMES
        self._clip = torch.repeat_interleave(self.lengths)
        self._rows = torch.arange(len(self._clip), device=self.device)
        self._rows += MARGIN_FRAMES + GAP_FRAMES * self._clip

        voiced, hops = self._joined("voiced").float(), self._joined("samples").view(-1, HOP_SAMPLES)
        power = torch.linalg.vector_norm(hops, dim=1, dtype=torch.float32).square() / HOP_SAMPLES
        # A whisper has no voiced frames to go by.
        level = _means(power[:, None], self._clip, voiced + 0.01).sqrt().clamp(min=1e-4)
        gain = (LEVEL / level)[self._clip]
        self.samples = self._spread(hops.mul_(gain))
        self.voiced = self._spread(voiced[:, None])
        log_f0 = self._joined("f0_hz").log()[:, None]
        latest = torch.searchsorted(self._rows, torch.arange(self.frames, device=self.device))
        self.log_f0 = log_f0[latest.clamp(max=len(log_f0) - 1)]

    def choose(self, weights: Tensor, rows: int, frames: int) -> Tensor:
        """Return the first frame `(rows, 1)` of excerpts, centred in clips drawn by weight."""
        clips = torch.multinomial(weights, rows, replacement=True)
        inside = (uniform(clips, 0, 1) * self.lengths[clips, None]).long()
        return self.starts[clips, None] + inside - frames // 2

    def _joined(self, name: str) -> Tensor:
        rows = np.concatenate([getattr(clip, name) for clip in self._clips])
        return torch.from_numpy(rows).to(self.device)

    def _spread(self, rows: Tensor) -> Tensor:
        column = rows.new_zeros(self.frames, rows.shape[1])
        column[self._rows] = rows
        return column


def at(column: Tensor, positions: Tensor) -> Tensor:
    """Read a column at `positions` in frames, which are in float64 and need not be whole."""
    below, fraction = positions.long(), positions.frac().float()[..., None]
    return column[below].float().lerp(column[below + 1].float(), fraction)


def _means(rows: Tensor, groups: Tensor, weights: Tensor) -> Tensor:
    sums = rows.new_zeros(int(groups.max()) + 1, 2)
    sums.index_add_(0, groups, torch.cat([rows * weights[:, None], weights[:, None]], dim=1))
    return sums[:, :1] / sums[:, 1:]
