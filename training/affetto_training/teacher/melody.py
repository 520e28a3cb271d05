"""Changes to the teacher's pitch. Its decoder follows whatever curve it is given."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from affetto_frontend.text.symbols import MARKS, RISE
from affetto_spec.arrays import Samples
from affetto_spec.shared.mel import MIN_F0_HZ
from affetto_training.corpus.lessons import steadily_voiced

SEMITONE = np.log(2) / 12
RISE_FROM, RISE_TO = -1.0, 7.0
"""These are semitones from the sentence's median."""
RISE_STEPS = (16, 48)
"""These are the shortest and the longest rise, in steps of the curve."""
GLIDE_STEPS = 8
OBSTRUENTS = frozenset("ptkbd\u0261fvszhx\u03b8\u00f0\u0283\u0292")
"""Pitch is hardly heard in these, so a rise must be over before any that end the sentence."""
RANGE_RATIOS = (0.6, 1.6)
"""How far a style's own range is narrowed or widened to match the voice's usual one."""


class Shape(NamedTuple):
    """A change of melody, in semitones."""

    height: float
    spread: float
    """The log of the ratio of the ranges."""
    fall: float
    """How much further the sentence falls from its start to its end."""
    accent: float
    """How much further stressed vowels stand out."""


def with_rises(f0_hz: Samples, symbols: Sequence[str], edges: NDArray[np.int64]) -> Samples:
    """Kokoro lets every question fall. One that asks for yes or no rises from its last stress."""
    steps, median = np.arange(len(f0_hz)), _median(f0_hz)
    for mark in (i for i, symbol in enumerate(symbols) if symbol == RISE):
        first = max((i for i in range(mark) if symbols[i] and symbols[i] in MARKS), default=0)
        stress = max((i for i in range(first, mark) if symbols[i] == "\u02c8"), default=first + 1)
        sung = (i for i in range(first, mark) if symbols[i] and symbols[i][0] not in OBSTRUENTS)
        stop = 2 * edges[max(sung, default=mark - 1) + 1]
        start = stop - np.clip(stop - 2 * edges[stress], *RISE_STEPS)
        progress = ((steps - start) / (stop - start)).clip(0, 1)
        wanted = median + SEMITONE * (RISE_FROM + (RISE_TO - RISE_FROM) * progress**1.3)
        share = ((steps - start) / GLIDE_STEPS + 1).clip(0, 1) * (steps < 2 * edges[mark + 1])
        f0_hz = _moved(f0_hz, share * (wanted - _bridged(f0_hz)))
    return f0_hz


def shaped(f0_hz: Samples, plain_hz: Samples, stressed: NDArray[np.bool_], shape: Shape) -> Samples:
    """Give a curve the height and the range of `plain_hz`, and then change it by `shape`.

    `stressed` tells which steps are in a stressed vowel.
    """
    (steady,), curve = np.nonzero(steadily_voiced(f0_hz)), _bridged(f0_hz) - _median(f0_hz)
    ratio = np.clip(_range(plain_hz) / _range(f0_hz), *RANGE_RATIOS) * np.exp(shape.spread)
    early = np.interp(np.arange(len(f0_hz)), steady[[0, -1]], [0.5, -0.5])
    bump = np.hanning(GLIDE_STEPS + 3)
    accents = np.convolve(stressed, bump / bump.sum(), "same")
    semitones = (
        shape.height + shape.fall * early + shape.accent * (accents - accents[steady].mean())
    )
    wanted = _median(plain_hz) + ratio * curve + SEMITONE * semitones
    return _moved(f0_hz, wanted - _bridged(f0_hz))


def _range(f0_hz: Samples) -> float:
    return float(np.log(f0_hz[steadily_voiced(f0_hz)]).std() + SEMITONE / 4)


def _median(f0_hz: Samples) -> float:
    return float(np.log(np.median(f0_hz[steadily_voiced(f0_hz)])))


def _bridged(f0_hz: Samples) -> NDArray[np.float64]:
    (steady,) = np.nonzero(steadily_voiced(f0_hz))
    return np.interp(np.arange(len(f0_hz)), steady, np.log(f0_hz[steady]))


def _moved(f0_hz: Samples, log_ratio: NDArray[np.float64]) -> Samples:
    return np.where(f0_hz > MIN_F0_HZ / 2, f0_hz * np.exp(log_ratio), f0_hz).astype(np.float32)
