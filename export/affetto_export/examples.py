"""Inputs that fit a stage, for tracing it and for checking its graphs and engines."""

import numpy as np

from affetto_spec.arrays import Arrays
from affetto_spec.stages import Stage

EXAMPLE_SYMBOLS = 40
EXAMPLE_RANGES = {
    "F0": (180.0, 30.0),
    "MEL": (-6.0, 1.0),
    "PCM": (0.0, 0.05),
    "CONTOUR": (0.0, 0.1),
    "ANGLES": (0.8, 0.1),
    "PITCH": (1.0, 0.05),
    "SHARES": (0.25, 0.05),
    "TIMBRE": (0.0, 0.05),
    "PARTIAL": (0.01, 0.003),
}


def example_feed(stage: Stage, batch: int, length: int, free: int = 3) -> Arrays:
    """Return random inputs, in which every row of a mask ends at a different place."""
    random, feed = np.random.default_rng(length), {}
    for port in stage.graph_inputs:
        shape = port.shape(batch, length, free)
        if port.name.endswith("MASK"):
            ends = shape[1] - np.arange(batch)[:, None] * (shape[1] // (batch + 1))
            values = np.asarray(np.arange(shape[1]) < ends, float)
        elif port not in stage.inputs:
            values = random.random(shape) / 10
        elif port.dtype == "int32":
            choices = EXAMPLE_SYMBOLS if port.name in ("IDS", "EMOTION_COUNT") else 1
            values = random.integers(choices, size=shape)
        else:
            mean, std = EXAMPLE_RANGES.get(port.name.rpartition("_")[2], (0.0, 1.0))
            values = random.normal(mean, std, shape)
        feed[port.name] = values.astype(port.dtype)
    return feed
