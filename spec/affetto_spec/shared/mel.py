"""The mel contract: what every mel pipeline hands to the vocoder.

Frame i is centred on sample `i * HOP_SAMPLES + HOP_SAMPLES / 2`. A band holds the natural log of
its mean STFT magnitude, scaled so that white noise reads about its own standard deviation. F0 is
in hertz and has no gaps: it glides through unvoiced frames, and the mel says what is voiced.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
FFT_SAMPLES, HOP_SAMPLES = 1024, 256
BANDS, LOW_HZ, HIGH_HZ = 80, 80.0, 7600.0
FLOOR = 1e-5
SILENT_MEL = math.log(FLOOR)
PADDING_MEL = -10.0
"""The frames beyond either end of an utterance hold this, which is a quiet room's level."""
MEL_CENTRE = -6.0
"""Networks predict a mel relative to this, its usual mean."""
LEVEL = 0.055
"""This is the RMS of neutral voiced speech, as every model is trained to make it."""
MIN_F0_HZ, MAX_F0_HZ = 50.0, 750.0

# Slaney's scale: linear below the knee and logarithmic above.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


def band_edges_hz(
    low_hz: float = LOW_HZ, high_hz: float = HIGH_HZ, bands: int = BANDS
) -> NDArray[np.float64]:
    """Band b rises from edge b, peaks at edge b + 1 and ends at edge b + 2."""
    top = _KNEE_MEL + np.log(high_hz / _KNEE_HZ) / _LOG_STEP
    mels = np.linspace(low_hz / _KNEE_HZ * _KNEE_MEL, top, bands + 2)
    above = _KNEE_HZ * np.exp((mels - _KNEE_MEL) * _LOG_STEP)
    return np.where(mels < _KNEE_MEL, mels / _KNEE_MEL * _KNEE_HZ, above)


def triangles(edges_hz: NDArray[np.float64], fft_samples: int) -> NDArray[np.float64]:
    """Return triangular filters `(bands, bins)` that each peak at 1."""
    hz = np.fft.rfftfreq(fft_samples, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges_hz, 3)
    return np.stack([np.interp(hz, three, [0, 1, 0]) for three in corners])


@cache
def filter_bank(fft_samples: int = FFT_SAMPLES) -> NDArray[np.float32]:
    """Return the contract's filters `(bands, bins)`, of which each sums to 1."""
    rows = triangles(band_edges_hz(), fft_samples)
    return np.asarray(rows / rows.sum(axis=1, keepdims=True), np.float32)


@cache
def window() -> NDArray[np.float32]:
    hann = np.hanning(FFT_SAMPLES + 1)[:-1]
    return np.asarray(hann / np.linalg.norm(hann), np.float32)


def log_mel(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return `(len(samples) // HOP_SAMPLES, bands)` from at least one hop of audio."""
    padded = np.pad(samples, (FFT_SAMPLES - HOP_SAMPLES) // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, FFT_SAMPLES)[::HOP_SAMPLES]
    magnitudes = np.abs(np.fft.rfft(frames * window())).astype(np.float32)
    return np.asarray(np.log(magnitudes @ filter_bank().T + FLOOR), np.float32)


def excitation_phase(f0_hz: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the phase, in cycles from 0 to 1, at the centre of each frame along the last axis."""
    cycles = f0_hz.astype(np.float64) * HOP_SAMPLES / SAMPLE_RATE
    return np.asarray((cycles.cumsum(axis=-1) - cycles / 2) % 1, np.float32)
