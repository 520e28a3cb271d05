"""Array types and slicing that serving and training share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
Arrays = dict[str, NDArray[Any]]


def limit(samples: Samples, knee: float = 0.85) -> Samples:
    """Untouched below the knee and never at full scale, sample by sample, so chunks cannot tell."""
    below, room = samples.clip(-knee, knee), 0.99 - knee
    limited: Samples = below + room * np.tanh((samples - below) / room)
    return limited


def excerpt(array: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
    """Rows `start` to `stop`, with zeros for those that lie outside the array."""
    out = np.zeros((stop - start, *array.shape[1:]), array.dtype)
    inside = array[max(start, 0) : max(stop, 0)]
    out[max(-start, 0) :][: len(inside)] = inside
    return out


def mask(length: int, start: int, stop: int) -> Samples:
    """1 where `excerpt` would find a row in an array of this length."""
    return excerpt(np.ones(length, np.float32), start, stop)
