"""A small network that takes noise and echoes out of the source's mel, before anything reads it."""

import torch
from torch import Tensor, nn

from affetto_models.pipelines.dualvc.recogniser import WINDOW_HOPS, Block, shape_and_level
from affetto_models.shared.streaming import Gru, Memory
from affetto_spec.pipelines.dualvc import AHEAD_SAMPLES
from affetto_spec.shared.mel import BANDS, HOP_SAMPLES

WIDTH, BLOCKS, RECURRENT_WIDTH = 160, 3, 96
MAX_CUT = 4.0
"""The most by which a band is turned down, in nepers."""
LATE_FRAMES = AHEAD_SAMPLES // HOP_SAMPLES - WINDOW_HOPS // 2
"""The converter makes a frame this long after it has heard it."""


class Restorer(nn.Module):
    """Until it is trained, it cuts next to nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.pre = nn.Linear(2 * (BANDS + 1), WIDTH)
        self.blocks = nn.ModuleList(Block(WIDTH) for _ in range(BLOCKS))
        self.gru, self.from_gru = Gru(WIDTH, RECURRENT_WIDTH), nn.Linear(RECURRENT_WIDTH, WIDTH)
        self.norm, self.out = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * BANDS)
        nn.init.zeros_(self.out.weight)
        nn.init.constant_(self.out.bias, -5.0)

    def forward(self, heard: Tensor, memory: Memory) -> tuple[Tensor, Tensor, Tensor]:
        """Return the restored log mel `(batch, frames, bands)` for now, then that of `LATE_FRAMES`
        ago, which hindsight makes cleaner, and what was cut from the second.
        """
        features = shape_and_level(heard)
        past = memory.of(self).delay(torch.cat([features, heard], dim=2), LATE_FRAMES)
        first, *rest = self.blocks
        x = first(self.pre(torch.cat([features, past[..., :-BANDS]], dim=2)), memory)
        x = x + self.from_gru(self.gru.run(x, memory))
        for block in rest:
            x = block(x, memory)
        now, late = (MAX_CUT * self.out(self.norm(x)).float().sigmoid()).chunk(2, dim=2)
        return heard - now, past[..., -BANDS:] - late, late
