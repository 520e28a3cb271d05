"""The spectrogram that Whisper's encoder was trained on."""

from functools import cache

import numpy as np

from affetto_spec.arrays import Samples
from affetto_spec.shared.mel import SAMPLE_RATE, band_edges_hz, triangles

FFT_SAMPLES, HOP_SAMPLES, BANDS = 400, 160, 80
RMS = 0.056
RANGE_BELS = 6.0
"""What is kept below the peak. Whisper keeps 8, of which the last two tell only of the room."""


@cache
def filters() -> Samples:
    """Return `(bins, BANDS)`."""
    edges = band_edges_hz(0, SAMPLE_RATE / 2, BANDS)
    return np.asarray(triangles(edges, FFT_SAMPLES).T * 2 / (edges[2:] - edges[:-2]), np.float32)


def whisper_mel(samples: Samples) -> Samples:
    """Return `(len(samples) // HOP_SAMPLES, BANDS)`, whatever the recording's gain."""
    padded = np.pad(samples * (RMS / (samples.std() + 1e-9)), FFT_SAMPLES // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, FFT_SAMPLES)[::HOP_SAMPLES][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(FFT_SAMPLES + 1)[:-1])).astype(np.float32) ** 2
    bels = np.log10(power @ filters() + 1e-10)
    return np.asarray(np.maximum(bels, bels.max() - RANGE_BELS) / 4 + 1, np.float32)
