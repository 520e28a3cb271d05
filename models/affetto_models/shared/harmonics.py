"""Where the harmonics of an F0 fall among the mel bands."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from affetto_spec.shared import mel

# How far the analysis window spreads one harmonic, as a standard deviation.
WINDOW_SPREAD_HZ = 11.0
F0_CENTRE_HZ = 170.0


class HarmonicRipple(nn.Module):
    """This is the pattern that an F0 leaves in a log mel, which small networks are slow to work
    out.
    """

    centres_hz: Tensor
    spreads_hz: Tensor

    def __init__(self) -> None:
        super().__init__()
        edges = mel.band_edges_hz()
        spreads = np.hypot((edges[2:] - edges[:-2]) / math.sqrt(24), WINDOW_SPREAD_HZ)
        for name, values in (("centres_hz", edges[1:-1]), ("spreads_hz", spreads)):
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(self, f0_hz: Tensor) -> Tensor:
        """Turn `(batch, frames)` into `(batch, frames, bands)`, from -1 to 1."""
        radians_per_hz = 2 * math.pi / f0_hz[..., None]
        resolved = (-0.5 * (self.spreads_hz * radians_per_hz).square()).exp()
        return (self.centres_hz * radians_per_hz).cos() * resolved

    def conditioning(self, f0_hz: Tensor) -> tuple[Tensor, Tensor]:
        """Return the ripple, and the `bands + 1` features by which a network takes the pitch."""
        ripple, height = self(f0_hz), (f0_hz[..., None] / F0_CENTRE_HZ).log() * 2
        return ripple, torch.cat([ripple, height], dim=-1)
