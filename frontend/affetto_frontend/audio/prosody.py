"""Pitch and level, as natural logs, that DiffEmotionVC keeps from its source."""

import math

import numpy as np
from numpy.typing import NDArray

from affetto_spec.arrays import Samples
from affetto_spec.shared.mel import FLOOR

MAX_RISE = 2.0
REGISTER_FRAMES, OTHER_REGISTER = 50, (0.12, 0.22)


def register(relative: Samples, voiced: NDArray[np.bool_]) -> Samples:
    """Return the level of the current speaker's pitch, for a contour around the recording's mean.

    It is 0 unless the pitch stays far from that mean, as it does when two people take turns.
    """
    if not voiced.any():
        return np.zeros_like(relative)
    around = np.pad(relative[voiced], REGISTER_FRAMES, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(around, 2 * REGISTER_FRAMES + 1)
    local = np.interp(np.arange(len(voiced)), np.flatnonzero(voiced), np.median(windows, axis=1))
    return np.asarray(local * np.interp(np.abs(local), OTHER_REGISTER, (0, 1)), np.float32)


def level(mel: Samples) -> Samples:
    """Return each frame's level, as `(frames, 1)`."""
    levels: Samples = np.log(np.exp(mel).mean(axis=1, keepdims=True))
    return levels


def keep_silences(mel: Samples, source: Samples) -> Samples:
    """Return `mel` with no frame far louder than it is in `source`."""
    change = np.minimum(0, level(source) + MAX_RISE - level(mel))
    return np.asarray(np.maximum(mel + change, math.log(FLOOR)), np.float32)
