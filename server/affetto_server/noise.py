"""Noise that depends only on a key and a position, so that no batch or window can change it."""

import enum

import numpy as np
from numpy.typing import NDArray

BLOCK = 16_384


class Purpose(enum.IntEnum):
    DURATIONS = 0
    PRIOR = 1
    WAVE = 2


def noise(seed: int, segment: int, purpose: Purpose, start: int, stop: int) -> NDArray[np.float32]:
    """Positions `start` (which may be negative) to `stop` of one endless normal sequence."""
    first, last = start // BLOCK, (stop - 1) // BLOCK
    # Every field has a fixed width: a list of plain integers lets two keys collide.
    keys = np.array([(seed, segment, purpose, b) for b in range(first, last + 1)], np.int64)
    blocks = [
        np.random.default_rng(key.view(np.uint32)).standard_normal(BLOCK, np.float32)
        for key in keys
    ]
    joined: NDArray[np.float32] = np.concatenate(blocks)
    return joined[start - first * BLOCK : stop - first * BLOCK]
