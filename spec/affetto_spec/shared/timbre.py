"""A cloned voice's timbre is a tiny network, whose weights the graphs take as an input."""

import numpy as np

from affetto_spec.arrays import Samples
from affetto_spec.stages import Port

KNOTS, HIDDEN = 40, 96
SHAPES = ((KNOTS + 1, HIDDEN), (1, HIDDEN), (HIDDEN, KNOTS), (1, KNOTS))
"""The input holds these in turn: a weight and a bias for each of the two layers."""
SIZE = sum(rows * columns for rows, columns in SHAPES)
TIMBRE = Port("TIMBRE", (SIZE,))
UNCHANGED = np.zeros(SIZE, np.float32)
"""This is a stock voice's timbre, which adds exactly nothing."""


def scaled(timbre: Samples, share: float) -> Samples:
    """Return the timbre that makes this share of the change."""
    first, second = np.split(timbre, [sum(rows * columns for rows, columns in SHAPES[:2])])
    return np.concatenate([first, second * np.float32(share)])
