"""A caller's recording as the mel of the speech in it."""

import numpy as np

from affetto_client import Audio
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_REFERENCE_BYTES, MAX_REFERENCE_S, MIN_REFERENCE_S
from affetto_spec.mel import HOP_SAMPLES, SAMPLE_RATE, log_mel

SILENT_PEAK = 3e-4
"""About 70 dB under full scale."""
PEAK = 0.4
SPEECH_RANGE = 0.06
"""Of the loudest frame, about 24 dB; what is quieter at either end is the room."""
MARGIN_FRAMES = 4


def reference_mel(data: bytes) -> Samples:
    if len(data) > MAX_REFERENCE_BYTES:
        raise InvalidArgumentError(
            f"REFERENCE has {len(data)} bytes; the limit is {MAX_REFERENCE_BYTES}"
        )
    samples = Audio.decode(data, SAMPLE_RATE, "REFERENCE", MAX_REFERENCE_S).samples
    _check_length(len(samples), "lasts")
    centred = samples - np.median(samples)
    if (peak := np.abs(centred).max()) < SILENT_PEAK:
        raise InvalidArgumentError("REFERENCE is silent")
    mel = log_mel(centred * (PEAK / peak))
    levels = np.exp(mel).mean(axis=1)
    # Not the very loudest, so that one click does not make the speech count as quiet.
    loud = np.flatnonzero(levels >= SPEECH_RANGE * np.sort(levels)[-2 * MARGIN_FRAMES])
    speech = mel[max(loud[0] - MARGIN_FRAMES, 0) : loud[-1] + 1 + MARGIN_FRAMES]
    _check_length(len(speech) * HOP_SAMPLES, "has sound for")
    return speech


def _check_length(samples: int, verb: str) -> None:
    if samples < MIN_REFERENCE_S * SAMPLE_RATE:
        raise InvalidArgumentError(
            f"REFERENCE is too short: it {verb} {samples / SAMPLE_RATE:.2f} s, "
            f"and needs at least {MIN_REFERENCE_S} s"
        )
