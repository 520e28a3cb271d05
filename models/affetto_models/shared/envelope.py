"""The spectral envelope of a mel, without its harmonics."""

import numpy as np
import torch
from torch import Tensor

from affetto_spec.shared.mel import FLOOR, band_edges_hz

SMOOTHING_HZ = 100.0


def smoothing_matrix(log_ratio: float = 0.0) -> Tensor:
    """Return `(bands, bands)`, which smooths a linear mel and raises its formants by this ratio."""
    edges = band_edges_hz()
    centres, widths = edges[1:-1], (edges[2:] - edges[:-2]) / 2
    wanted = (centres / np.exp(log_ratio)).clip(centres[0], centres[-1])
    weights = np.exp(-0.5 * ((centres[:, None] - wanted) / np.maximum(widths, SMOOTHING_HZ)) ** 2)
    return torch.tensor(np.where(weights > 1e-4, weights / weights.sum(axis=0), 0)).float()


def log_envelope(log_mel: Tensor, smoothing: Tensor) -> Tensor:
    return (log_mel.exp() @ smoothing + FLOOR).log()
