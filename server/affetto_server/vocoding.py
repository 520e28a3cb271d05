"""The shared vocoder's inputs for one window."""

import numpy as np

from affetto_server.noise import Purpose, noise
from affetto_spec.arrays import Arrays
from affetto_spec.hifigan import AHEAD_FRAMES, BEHIND_FRAMES
from affetto_spec.mel import HOP_SAMPLES


def vocoder_window(columns: Arrays, seed: int, segment: int, start: int, stop: int) -> Arrays:
    """Frames `start` to `stop` of each column with their context, and the noise for them."""
    first, last = start - BEHIND_FRAMES, stop + AHEAD_FRAMES
    window = {name: x[np.arange(first, last).clip(0, len(x) - 1)] for name, x in columns.items()}
    samples = first * HOP_SAMPLES, last * HOP_SAMPLES
    return window | {"WAVE_NOISE": noise(seed, segment, Purpose.WAVE, *samples)}
