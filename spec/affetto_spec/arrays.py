"""Array types and slicing that serving and training share."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
Arrays = dict[str, NDArray[Any]]
Wave = TypeVar("Wave")


def limit(
    samples: Wave, knee: float = 0.85, ceiling: float = 0.99, tanh: Callable[..., Any] = np.tanh
) -> Wave:
    """Bend what is above the knee so that it stays under the ceiling.

    Each sample is treated alone, so the result is the same in chunks. Give `torch.tanh` to limit
    a tensor.
    """
    below, room = samples.clip(-knee, knee), ceiling - knee  # type: ignore[attr-defined]
    limited: Wave = below + room * tanh((samples - below) / room)
    return limited


def excerpt(array: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
    """Return rows `start` to `stop`, with zeros for those that lie outside the array."""
    out = np.zeros((stop - start, *array.shape[1:]), array.dtype)
    inside = array[max(start, 0) : max(stop, 0)]
    out[max(-start, 0) :][: len(inside)] = inside
    return out


def mask(length: int, start: int, stop: int) -> Samples:
    """1 where `excerpt` would find a row in an array of this length."""
    return excerpt(np.ones(length, np.float32), start, stop)
