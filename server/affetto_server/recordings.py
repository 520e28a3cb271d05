"""Callers' recordings: a source in windows, and a reference as the speech in it."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from affetto_client.decoding import decode_pieces
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_FILE_BYTES, MAX_REFERENCE_S, MAX_SOURCE_S, MIN_SPEECH_S
from affetto_spec.mel import HOP_SAMPLES, SAMPLE_RATE

SILENT_PEAK = 3e-4
"""About 70 dB under full scale."""
PEAK = 0.4
SPEECH_RANGE = 0.06
"""Of the loudest frame, about 24 dB; what is quieter at either end is the room."""
MARGIN_FRAMES = 5
SAMPLED_STRETCHES, STRETCH_SAMPLES = 6, 4 * SAMPLE_RATE


def _pieces(data: bytes, name: str, max_seconds: float) -> Iterator[Samples]:
    if len(data) > MAX_FILE_BYTES[name]:
        raise InvalidArgumentError(
            f"{name} has {len(data)} bytes; the limit is {MAX_FILE_BYTES[name]}"
        )
    return decode_pieces(data, SAMPLE_RATE, name, max_seconds)


class Source:
    """Checked whole at once, but decoded again for each use, so that it is never held whole."""

    def __init__(self, data: bytes) -> None:
        self._data, self.length = data, 0
        self._peak = 1.0  # A file of floats can hold any level.
        for piece in _pieces(data, "SOURCE", MAX_SOURCE_S):
            self.length += len(piece)
            self._peak = float(np.abs(piece).max(initial=self._peak))

    def windows(self, size: int, overlap: int = 0) -> Iterator[Samples]:
        """The last may be shorter."""
        waiting = np.zeros(0, np.float32)
        for piece in _pieces(self._data, "SOURCE", MAX_SOURCE_S):
            waiting = np.concatenate([waiting, piece / self._peak])
            while len(waiting) > size:
                yield waiting[:size]
                waiting = waiting[size - overlap :]
        yield waiting

    def sample(self) -> Samples:
        """The speech of the loudest stretch in each of a few equal parts of the source."""
        span = -(-self.length // (SAMPLED_STRETCHES * STRETCH_SAMPLES))
        parts = groupby(enumerate(self.windows(STRETCH_SAMPLES)), lambda pair: pair[0] // span)
        loudest = [max((stretch for _, stretch in part), key=np.std) for _, part in parts]
        least = SPEECH_RANGE * max(map(np.std, loudest))
        return speech_in(np.concatenate([s for s in loudest if s.std() >= least]), "SOURCE")


def read_reference(data: bytes) -> Samples:
    samples = np.concatenate(list(_pieces(data, "REFERENCE", MAX_REFERENCE_S)))
    speech = speech_in(samples / np.abs(samples).max(initial=1), "REFERENCE")
    centred = speech - np.median(speech)
    return np.asarray(centred * (PEAK / np.abs(centred).max()), np.float32)


def speech_in(samples: Samples, name: str) -> Samples:
    """A view of `samples` without the quiet at either end."""
    _check_length(len(samples), name, "lasts")
    if _levels(samples).max() < SILENT_PEAK:
        raise InvalidArgumentError(f"{name} is silent")
    first, stop = sounding_frames(samples)
    speech = samples[first * HOP_SAMPLES : stop * HOP_SAMPLES]
    _check_length(len(speech), name, "has sound for")
    return speech


def sounding_frames(samples: Samples) -> tuple[int, int]:
    levels = _levels(samples)
    # Not the very loudest, so that one click does not make the speech count as quiet.
    loud = levels >= max(SPEECH_RANGE * np.sort(levels)[-2 * MARGIN_FRAMES], SILENT_PEAK / 10)
    lead, tail = (max(int(flags.argmax()) - MARGIN_FRAMES, 0) for flags in (loud, loud[::-1]))
    return lead, len(levels) - tail


def _levels(samples: Samples) -> Samples:
    hops = samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    levels: Samples = np.ptp(hops, axis=1) / 2
    return levels


def _check_length(samples: int, name: str, verb: str) -> None:
    if samples < MIN_SPEECH_S * SAMPLE_RATE:
        raise InvalidArgumentError(
            f"{name} is too short: it {verb} {samples / SAMPLE_RATE:.2f} s, "
            f"and needs at least {MIN_SPEECH_S} s"
        )
