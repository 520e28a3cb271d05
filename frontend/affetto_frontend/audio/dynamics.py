"""A converter says everything at one level. This gives its output the source's loud and soft."""

import math
from collections import deque

import numpy as np

from affetto_spec.arrays import Samples, limit
from affetto_spec.shared.mel import HOP_SAMPLES, LEVEL

PHRASE_HOPS, USUAL_HOPS = 8, 1500
"""Both count hops of loud speech. The level is followed over the first, and a live stream's usual
level is its mean over the second.
"""
MIN_GAIN, MAX_GAIN = 0.08, 2.0
UNDONE_HOPS = 48
"""This much may have been converted of a sound that is then muted as not being speech."""
MAX_STEP = 3.0
"""No hop counts as further than this from the last ones, in log power, so a click does little."""


class Dynamics:
    """It works hop by hop, so the result is the same however the audio is cut."""

    def __init__(self, delay_samples: int, levelled: bool) -> None:
        """A `levelled` source is known to have the usual level on the whole."""
        self._levelled, self._source = levelled, np.zeros(delay_samples, np.float32)
        self._log_ratio = self._weight = self._usual = self._usual_weight = 0.0
        self._gain, self._earlier = 1.0, deque([(0.0, 0.0)], UNDONE_HOPS)

    def apply(self, source: Samples, wave: Samples) -> Samples:
        """Take as many whole hops of each, where the converter's `wave` runs the delay behind."""
        waiting = np.concatenate([self._source, source])
        self._source = waiting[len(wave) :]
        hops = np.stack([waiting[: len(wave)], wave]).reshape(2, -1, HOP_SAMPLES)
        gains = [self._gain, *map(self._follow, *hops.var(axis=2).tolist())]
        self._gain = gains[-1]
        curve = np.interp(np.arange(len(wave)) / HOP_SAMPLES, np.arange(len(gains)), gains)
        return limit(wave * curve.astype(np.float32))

    def _follow(self, heard: float, made: float) -> float:
        if not made:
            self._weight, (self._usual, self._usual_weight) = 0.0, self._earlier[0]
            self._earlier = deque([self._earlier[0]], UNDONE_HOPS)
            return 1.0
        self._earlier.append((self._usual, self._usual_weight))
        heard, made = heard + 1e-12, made + 1e-12
        weight = min(2 * made / LEVEL**2, 1.0)
        step = math.log(heard / made) - self._log_ratio
        step = min(max(step, -MAX_STEP), MAX_STEP) if self._weight > 1 else step
        self._weight += weight * (1 - self._weight / PHRASE_HOPS)
        self._log_ratio += step * weight / self._weight
        ratio = math.exp(self._log_ratio)
        if not self._levelled:
            self._usual_weight += weight * (1 - self._usual_weight / USUAL_HOPS)
            self._usual += (ratio - self._usual) * weight / self._usual_weight
            ratio /= self._usual
        gain = min(max(math.sqrt(ratio), MIN_GAIN), MAX_GAIN)
        return 1 + (gain - 1) * min(self._weight, 1.0)
