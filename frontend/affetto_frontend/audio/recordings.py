"""Callers' recordings: a source in windows, and a reference as the speech in it."""

import errno
import mmap
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from affetto_client.decoding import decode_pieces
from affetto_frontend.audio.activity import Activity
from affetto_frontend.audio.faults import faults_of
from affetto_frontend.isolation import Workers
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.errors import InvalidArgumentError, UnavailableError
from affetto_spec.limits import MAX_REFERENCE_S, MAX_SOURCE_S, MIN_SPEECH_S
from affetto_spec.shared.mel import HOP_SAMPLES, LEVEL, SAMPLE_RATE
from affetto_spec.wire import Fault

SILENT_PEAK = 3e-4
"""This is about 70 dB under full scale."""
PEAK = 0.4
SPEECH_RANGE = 0.06
"""This share of the loudest frame is about 24 dB under it. What is quieter at either end is the
room.
"""
MARGIN_FRAMES = 5
SAMPLED_STRETCHES, STRETCH_SAMPLES = 6, 4 * SAMPLE_RATE
LONG_S, LONG_FILE_BYTES = 40.0, 32_000_000
"""What is longer than either is left to the worker for long inputs."""


class _Survey(NamedTuple):
    gain: float
    to_usual_level: float = 1.0
    faults: tuple[Fault, ...] = ()


class Source:
    """Its samples are in a mapped file, so that a long source takes no memory of its own."""

    def __init__(self, samples: Samples, survey: _Survey) -> None:
        self._samples, self._survey, self.faults = samples, survey, survey.faults
        self.length, self.seconds = len(samples), len(samples) / SAMPLE_RATE

    def levelled(self) -> "Source":
        """Return the source with its speech at the usual level on the whole."""
        return Source(self._samples, self._survey._replace(gain=self._survey.to_usual_level))

    def window(self, start: int, size: int) -> Samples:
        """Return samples within full scale. Near the end there may be fewer than `size`."""
        return (self._samples[start : start + size] * self._survey.gain).clip(-1, 1)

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
    """With `speech_only`, other sounds are silenced, and a file with none is an error.

    Only decoding tells how long a file is, so a long one is given up and started again.
    """
    with _room_for(name), tempfile.TemporaryFile() as file:
        job, survey = (path_of(file), data, name, max_seconds, speech_only), None
        if isinstance(data, bytes) and len(data) <= LONG_FILE_BYTES:
            survey = workers.run(name, False, _decode_into, *job, LONG_S)
        survey = survey or workers.run(name, True, _decode_into, *job, max_seconds)
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    assert survey, "the decoder refuses what is over max_seconds"
    return Source(np.frombuffer(mapped, np.float32), survey)


@contextmanager
def _room_for(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UnavailableError(
            f"{name} cannot be decoded, since the server's temporary folder is full"
        ) from None


def _decode_into(
    path: Path,
    data: bytes | Path,
    name: str,
    max_seconds: float,
    speech_only: bool,
    give_up_s: float,
) -> _Survey | None:
    peak, length = 1.0, 0  # A file of floats can hold any level.
    with _room_for(name), path.open("wb") as file:
        for piece in decode_pieces(data, SAMPLE_RATE, name, max_seconds):
            if (length := length + len(piece)) > give_up_s * SAMPLE_RATE:
                return None
            peak = float(np.abs(piece).max(initial=peak))
            file.write(piece.tobytes())
    if not speech_only:
        return _Survey(1 / peak)
    with path.open("r+b") as file:
        samples = np.frombuffer(mmap.mmap(file.fileno(), 0), np.float32)
    samples /= peak
    if not (activity := Activity(samples)).spoken.any():
        _check_length(length, name, "lasts")
        raise InvalidArgumentError(f"{name} is silent, or has no speech")
    faults = faults_of(samples, activity.spoken)
    activity.silence_the_rest(samples)
    return _Survey(1.0, LEVEL / activity.level(), faults)


def read_source(workers: Workers, inputs: Arrays) -> Source:
    """Return the speech in SOURCE, and take the file out of `inputs` to free its bytes."""
    return decode(workers, inputs.pop("SOURCE").item(), "SOURCE", MAX_SOURCE_S, speech_only=True)


def read_reference(workers: Workers, data: bytes) -> Samples:
    reference = decode(workers, data, "REFERENCE", MAX_REFERENCE_S)
    _check_length(reference.length, "REFERENCE", "lasts")
    whole = reference.window(0, reference.length)
    # With room for the margins, however closely the file was cut.
    centred = speech_in(np.pad(whole - np.median(whole), MARGIN_FRAMES * HOP_SAMPLES), "REFERENCE")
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
