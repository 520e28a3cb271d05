"""What Resemblyzer's speaker encoder reads: overlapping stretches of a linear mel."""

from functools import cache

import numpy as np

from affetto_spec.arrays import Samples
from affetto_spec.shared.mel import SAMPLE_RATE, band_edges_hz, triangles

BANDS, WINDOW_SAMPLES, HOP_SAMPLES, WIDTH = 40, 400, 160, 256
PARTIAL_FRAMES = 160
# The mel is linear, so the level has to be the one that the network was trained at.
LEVEL = 10 ** (-30 / 20)


@cache
def _filter_bank() -> Samples:
    edges = band_edges_hz(0.0, SAMPLE_RATE / 2, BANDS)
    rows = triangles(edges, WINDOW_SAMPLES).T
    return np.asarray(rows * 2 / (edges[2:] - edges[:-2]), np.float32)


def partials(speech: Samples) -> Samples:
    """Return `(partials, PARTIAL_FRAMES, BANDS)`; speech shorter than one is repeated."""
    wave = np.pad(speech * (LEVEL / (speech.std() + 1e-9)), WINDOW_SAMPLES // 2)
    frames = np.lib.stride_tricks.sliding_window_view(wave, WINDOW_SAMPLES)[::HOP_SAMPLES]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW_SAMPLES + 1)[:-1])) ** 2
    mel = power.astype(np.float32) @ _filter_bank()
    starts = np.arange(0, max(len(mel) - PARTIAL_FRAMES, 0) + 1, PARTIAL_FRAMES // 2)
    rows: Samples = mel.take(starts[:, None] + np.arange(PARTIAL_FRAMES), axis=0, mode="wrap")
    return rows
