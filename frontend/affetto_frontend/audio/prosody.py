"""What an emotion does to a recording's pitch and level, beside DiffEmotionVC's networks.

Pitch and level are natural logs.
"""

import math

import numpy as np
from numpy.typing import NDArray

from affetto_spec.arrays import Samples
from affetto_spec.shared.mel import FLOOR

# The pitch's spread goes this share of the way to the emotion's, within these factors.
SPREAD_SHARE, SPREAD_FACTORS = 0.7, (0.55, 1.5)
# Widened, the contour's quickest and furthest moves would leave the mel without harmonics.
SMOOTHING, MAX_EXCURSION = np.hanning(9) / 4, 0.4
# Around the level of vowels. Lower down is the room.
CONTRAST_SPAN = (-2.5, 1.0)
# A frame may come out this much louder than it went in. So silence stays silent.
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


def widen(contour: Samples, log_ratio: float) -> Samples:
    """Return a contour around 0, for an emotion whose spread is this much over the source's."""
    factor = np.clip(math.exp(SPREAD_SHARE * log_ratio), *SPREAD_FACTORS)
    smooth = np.convolve(np.pad(contour, len(SMOOTHING) // 2, "edge"), SMOOTHING, "valid")
    return np.asarray(MAX_EXCURSION * np.tanh(factor * smooth / MAX_EXCURSION), np.float32)


def level(mel: Samples) -> Samples:
    """Return each frame's level, as `(frames, 1)`."""
    levels: Samples = np.log(np.exp(mel).mean(axis=1, keepdims=True))
    return levels


def relevel(mel: Samples, source: Samples, loud: float, contrast: float) -> Samples:
    """Return `mel` with each frame's level `contrast` times as far from `loud`."""
    own = level(mel)
    change = (contrast - 1) * (own - loud).clip(*CONTRAST_SPAN)
    change = np.minimum(change, level(source) + MAX_RISE - own)
    return np.asarray(np.maximum(mel + change, math.log(FLOOR)), np.float32)
