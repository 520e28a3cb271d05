"""Speech is shortened by leaving out whole periods of it (WSOLA), which keeps its pitch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from affetto_spec.arrays import Samples, excerpt

STEP_S, SEARCH_S = 0.012, 0.006
"""The output's step, and how far to either side a piece may move to continue the last one."""


def shortened(lengths: NDArray[Any], speeds: NDArray[Any]) -> NDArray[np.float64]:
    """Return each sound's length at its speed. Among those of one speed, long sounds give up more
    than short ones, as when a person hurries.
    """
    short = lengths.astype(float)
    for speed in np.unique(speeds[(speeds > 1) & (lengths > 0)]):
        own = short[chosen := speeds == speed]
        short[chosen] = np.sqrt(own) * (own.sum() / speed / np.sqrt(own).sum())
    return short


class Hurry:
    """Plays the audio between each two `sources` in the time between those two `targets`.

    Both are rising sample positions from 0. How the audio is cut into pushes makes no difference.
    """

    def __init__(self, sources: NDArray[Any], targets: NDArray[Any], rate: int) -> None:
        self._step, self._search = round(STEP_S * rate), round(SEARCH_S * rate)
        self._length, self._left = int(sources[-1]), int(targets[-1])
        starts = np.interp(np.arange(0, self._left, self._step), targets, sources)
        self._starts = starts.round().astype(int).tolist()[::-1]
        self._rise = np.sin(np.linspace(0, np.pi / 2, self._step, dtype=np.float32)) ** 2
        self._heard, self._next = np.zeros(0, np.float32), 0

    def push(self, samples: Samples) -> Samples:
        self._heard = heard = np.concatenate([self._heard, samples])
        step, search, pieces = self._step, self._search, [samples[:0]]
        while self._starts:
            first, stop = self._starts[-1] - search, self._starts[-1] + search + 2 * step
            if len(heard) < min(max(stop, self._next + 2 * step), self._length):
                break
            self._starts.pop()
            old, near = (
                excerpt(heard, self._next, self._next + 2 * step),
                excerpt(heard, first, stop),
            )
            offset = self._next - first
            if not 0 <= offset <= 2 * search:
                power = np.correlate(near * near, np.ones_like(old))
                offset = int((np.correlate(near, old) / np.sqrt(power + 1e-9)).argmax())
            pieces.append(old[:step] + (near[offset : offset + step] - old[:step]) * self._rise)
            self._next = first + offset + step
        made = np.concatenate(pieces)[: self._left]
        fade = ((self._left - 1 - np.arange(len(made))) / step).clip(max=1)
        self._left -= len(made)
        return np.asarray(made * fade, np.float32)
