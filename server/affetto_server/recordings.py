"""Callers' recordings: a source as samples, and a reference as the speech in it."""

import numpy as np

from affetto_client import Audio
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_FILE_BYTES, MAX_REFERENCE_S, MAX_SOURCE_S, MIN_REFERENCE_S
from affetto_spec.mel import HOP_SAMPLES, SAMPLE_RATE

SILENT_PEAK = 3e-4
"""About 70 dB under full scale."""
PEAK = 0.4
SPEECH_RANGE = 0.06
"""Of the loudest frame, about 24 dB; what is quieter at either end is the room."""
MARGIN_FRAMES = 5


def _decode(data: bytes, name: str, max_seconds: float) -> Samples:
    if len(data) > MAX_FILE_BYTES[name]:
        raise InvalidArgumentError(
            f"{name} has {len(data)} bytes; the limit is {MAX_FILE_BYTES[name]}"
        )
    samples = Audio.decode(data, SAMPLE_RATE, name, max_seconds).samples
    # A file of floats can hold any level.
    samples /= max(samples.max(), -samples.min(), 1)
    return samples


def read_source(data: bytes) -> Samples:
    return _decode(data, "SOURCE", MAX_SOURCE_S)


def read_reference(data: bytes) -> Samples:
    speech = speech_in(_decode(data, "REFERENCE", MAX_REFERENCE_S), "REFERENCE")
    centred = speech - np.median(speech)
    return np.asarray(centred * (PEAK / np.abs(centred).max()), np.float32)


def speech_in(samples: Samples, name: str) -> Samples:
    """A view of `samples` without the quiet at either end."""
    _check_length(len(samples), name, "lasts")
    hops = samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    if (levels := np.ptp(hops, axis=1) / 2).max() < SILENT_PEAK:
        raise InvalidArgumentError(f"{name} is silent")
    # Not the very loudest, so that one click does not make the speech count as quiet.
    least = max(SPEECH_RANGE * np.sort(levels)[-2 * MARGIN_FRAMES], SILENT_PEAK / 10)
    loud = np.flatnonzero(levels >= least)
    speech = hops[max(loud[0] - MARGIN_FRAMES, 0) : loud[-1] + 1 + MARGIN_FRAMES].ravel()
    _check_length(len(speech), name, "has sound for")
    return speech


def _check_length(samples: int, name: str, verb: str) -> None:
    if samples < MIN_REFERENCE_S * SAMPLE_RATE:
        raise InvalidArgumentError(
            f"{name} is too short: it {verb} {samples / SAMPLE_RATE:.2f} s, "
            f"and needs at least {MIN_REFERENCE_S} s"
        )
