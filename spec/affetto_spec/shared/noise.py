"""Noise that depends only on a key and a position, so that no batch or window can change it."""

import enum
import hashlib
import struct
from functools import cache

import numpy as np
from numpy.typing import NDArray

BLOCK = 4096
TABLE = 1 << 18


class Purpose(enum.IntEnum):
    DURATIONS = 0
    PRIOR = 1
    WAVE = 2
    PROSODY = 3


@cache
def _table() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(TABLE + BLOCK, np.float32)


def noise(seed: int, segment: int, purpose: Purpose, start: int, stop: int) -> NDArray[np.float32]:
    """Return positions `start` (which may be negative) to `stop` of one endless normal sequence.

    Each block is a stretch of one table, since copying is many times faster than drawing.
    """
    first, last = start // BLOCK, (stop - 1) // BLOCK
    keys = (struct.pack("<4q", seed, segment, purpose, b) for b in range(first, last + 1))
    offsets = (int.from_bytes(hashlib.blake2s(key, digest_size=4).digest()) % TABLE for key in keys)
    joined: NDArray[np.float32] = np.concatenate([_table()[at : at + BLOCK] for at in offsets])
    return joined[start - first * BLOCK : stop - first * BLOCK]
