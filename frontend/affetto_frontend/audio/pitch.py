"""The pitch of a whole recording, by Praat."""

import numpy as np
import parselmouth
from numpy.typing import NDArray

from affetto_spec.shared.mel import HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ, SAMPLE_RATE

SEARCH_FLOOR_HZ = 60.0
FALLBACK_F0_HZ = 150.0


def track_pitch(samples: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """F0 with its gaps bridged, and which frames Praat found voiced."""
    sound, hop_s = parselmouth.Sound(samples, SAMPLE_RATE), HOP_SAMPLES / SAMPLE_RATE
    centres_s = (np.arange(len(samples) // HOP_SAMPLES) + 0.5) * hop_s
    low, high = SEARCH_FLOOR_HZ, MAX_F0_HZ
    # A coarse pass finds this clip's range, which keeps the fine one from jumping octaves.
    coarse = sound.to_pitch_ac(4 * hop_s, low, pitch_ceiling=high).selected_array["frequency"]
    if coarse.any():
        lower, upper = np.percentile(coarse[coarse > 0], [25, 75])
        low, high = max(0.6 * lower, MIN_F0_HZ), min(1.9 * upper, MAX_F0_HZ)
    pitch = sound.to_pitch_ac(
        hop_s, low, pitch_ceiling=high, voicing_threshold=0.4, silence_threshold=0.015
    )
    hz, times_s = pitch.selected_array["frequency"], pitch.xs()
    voiced = np.interp(centres_s, times_s, hz > 0, 0, 0) > 0.5
    if not hz.any():
        return np.full(len(centres_s), FALLBACK_F0_HZ, np.float32), voiced
    f0_hz = np.exp(np.interp(centres_s, times_s[hz > 0], np.log(hz[hz > 0])))
    return f0_hz.clip(MIN_F0_HZ, MAX_F0_HZ).astype(np.float32), voiced
