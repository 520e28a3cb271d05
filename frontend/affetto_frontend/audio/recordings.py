"""Callers' recordings: a source in windows, and a reference as the speech in it."""

import mmap
import os
import tempfile
from itertools import groupby
from pathlib import Path
from typing import IO

import numpy as np

from affetto_client.decoding import decode_pieces
from affetto_frontend.audio.activity import silence_the_rest
from affetto_frontend.isolation import Workers
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_REFERENCE_S, MAX_SOURCE_S, MIN_SPEECH_S
from affetto_spec.shared.mel import HOP_SAMPLES, SAMPLE_RATE

SILENT_PEAK = 3e-4
"""This is about 70 dB under full scale."""
PEAK = 0.4
SPEECH_RANGE = 0.06
"""This share of the loudest frame is about 24 dB under it. What is quieter at either end is the
room.
"""
MARGIN_FRAMES = 5
SAMPLED_STRETCHES, STRETCH_SAMPLES = 6, 4 * SAMPLE_RATE
LONG_FILE_BYTES = 1_000_000


class Source:
    """Its samples are in a mapped file, so that a long source takes no memory of its own."""

    def __init__(self, samples: Samples, peak: float) -> None:
        self._samples, self._peak = samples, peak
        self.length, self.seconds = len(samples), len(samples) / SAMPLE_RATE

    def window(self, start: int, size: int) -> Samples:
        """Return samples within full scale. Near the end there may be fewer than `size`."""
        return self._samples[start : start + size] / self._peak

    def sample(self) -> Samples:
        """Return the speech of the loudest stretch in each of a few equal parts of the source."""
        span = -(-self.length // (SAMPLED_STRETCHES * STRETCH_SAMPLES)) * STRETCH_SAMPLES
        parts = groupby(range(0, self.length, STRETCH_SAMPLES), lambda start: start // span)
        loudest = [
            max((self.window(start, STRETCH_SAMPLES) for start in starts), key=np.std)
            for _, starts in parts
        ]
        least = SPEECH_RANGE * max(map(np.std, loudest))
        return speech_in(np.concatenate([s for s in loudest if s.std() >= least]), "SOURCE")


def path_of(file: IO[bytes]) -> Path:
    """Return a path by which a worker can open a temporary file that has no name."""
    return Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")


def decode(
    workers: Workers, data: bytes | Path, name: str, max_seconds: float, speech_only: bool = False
) -> Source:
    long = isinstance(data, Path) or len(data) > LONG_FILE_BYTES
    with tempfile.TemporaryFile() as file:
        job = path_of(file), data, name, max_seconds, speech_only
        peak = workers.run(name, long, _decode_into, *job)
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return Source(np.frombuffer(mapped, np.float32), peak)


def _decode_into(
    path: Path, data: bytes | Path, name: str, max_seconds: float, speech_only: bool
) -> float:
    peak = 0.0
    with path.open("wb") as file:
        for piece in decode_pieces(data, SAMPLE_RATE, name, max_seconds):
            peak = float(np.abs(piece).max(initial=peak))
            file.write(piece.tobytes())
    if speech_only:
        with path.open("r+b") as file:
            silence_the_rest(np.frombuffer(mmap.mmap(file.fileno(), 0), np.float32), peak)
    return max(peak, 1.0)  # A file of floats can hold any level.


def read_source(workers: Workers, inputs: Arrays) -> Source:
    """Return the speech in SOURCE, and take the file out of `inputs` to free its bytes."""
    return decode(workers, inputs.pop("SOURCE").item(), "SOURCE", MAX_SOURCE_S, speech_only=True)


def read_reference(workers: Workers, data: bytes) -> Samples:
    reference = decode(workers, data, "REFERENCE", MAX_REFERENCE_S)
    speech = speech_in(reference.window(0, reference.length), "REFERENCE")
    centred = speech - np.median(speech)
    return np.asarray(centred * (PEAK / np.abs(centred).max()), np.float32)


def speech_in(samples: Samples, name: str) -> Samples:
    """Return a view of `samples` without the quiet at either end."""
    _check_length(len(samples), name, "lasts")
    if _levels(samples).max() < SILENT_PEAK:
        raise InvalidArgumentError(f"{name} is silent, or has no speech")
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
