"""Samples, mel and F0 of a whole corpus, computed once and then read from the user's cache."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affetto_client import Audio
from affetto_frontend.audio.pitch import track_pitch
from affetto_spec.cache.entries import cached_folder
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.mel import BANDS, HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ, SAMPLE_RATE, log_mel
from affetto_training.corpus.layouts import Recording
from affetto_training.corpus.lessons import Lesson

log = logging.getLogger(__name__)

VERSION = 1
MAX_DISAGREEMENT = 0.1
"""Praat and the teacher may differ by this much in log F0."""
MIN_SECONDS, MAX_SECONDS = 0.2, 60.0
MIN_SHARED_RECORDINGS = 400
"""A folder of this many recordings is shared among the cores."""
_COLUMNS = {"samples": np.float16, "mel": np.float16, "f0_hz": np.float32, "voiced": np.bool_}


@dataclass(frozen=True)
class Clip:
    recording: Recording
    samples: NDArray[np.float16]
    mel: NDArray[np.float16]
    f0_hz: NDArray[np.float32]
    voiced: NDArray[np.bool_]


def read_recording(path: Path) -> NDArray[np.float32]:
    """Return a whole number of frames, at the mel contract's rate."""
    audio = Audio.decode(path.read_bytes(), SAMPLE_RATE, str(path), MAX_SECONDS)
    if audio.seconds < MIN_SECONDS:
        raise InvalidArgumentError(f"{path} is shorter than {MIN_SECONDS} s")
    return audio.samples[: len(audio.samples) // HOP_SAMPLES * HOP_SAMPLES]


def audio_key(recordings: Sequence[Recording]) -> str:
    """Changes when any file is added, moved or rewritten."""
    stamps = [(str(r.path), (s := r.path.stat()).st_size, s.st_mtime_ns) for r in recordings]
    return hashlib.sha256(repr([VERSION, stamps]).encode()).hexdigest()[:20]


def load_clips(recordings: Sequence[Recording]) -> list[Clip]:
    """The arrays are views of files on disk, so a corpus need not fit in memory."""
    folders = groupby(recordings, lambda recording: recording.path.parent)
    return [clip for _, group in folders for clip in _load(list(group))]


def _load(recordings: Sequence[Recording]) -> list[Clip]:
    folder = cached_folder(f"features-{audio_key(recordings)}", lambda to: _extract(recordings, to))
    ends = np.load(folder / "frames.npy").cumsum()[:-1]
    samples, mel, f0_hz, voiced = (
        np.asarray(np.memmap(folder / name, dtype, "r")) for name, dtype in _COLUMNS.items()
    )
    return list(
        map(
            Clip,
            recordings,
            np.split(samples, ends * HOP_SAMPLES),
            np.split(mel.reshape(-1, BANDS), ends),
            np.split(f0_hz, ends),
            np.split(voiced, ends),
        )
    )


def _pitch(
    recording: Recording, samples: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Praat is the more exact, but the teacher's own curve has no errors of an octave."""
    f0_hz, voiced = track_pitch(samples)
    if recording.lesson:
        lesson = Lesson.read(recording.lesson)
        played, voiced = lesson.contour(len(f0_hz)), voiced & (not lesson.whispered)
        off = np.log(f0_hz) - played
        (agreed,) = np.nonzero(voiced & (np.abs(off) < MAX_DISAGREEMENT))
        correction = np.interp(np.arange(len(off)), agreed, off[agreed]) if len(agreed) else 0
        f0_hz = np.exp(played + correction).clip(MIN_F0_HZ, MAX_F0_HZ).astype(np.float32)
    return f0_hz, voiced


def _columns(recording: Recording) -> list[NDArray[Any]]:
    samples = read_recording(recording.path)
    columns = samples, log_mel(samples), *_pitch(recording, samples)
    return [x.astype(dtype) for x, dtype in zip(columns, _COLUMNS.values(), strict=True)]


def _extract(recordings: Sequence[Recording], folder: Path) -> None:
    frames = []
    with ExitStack() as stack:
        rows: Iterator[list[NDArray[Any]]] = map(_columns, recordings)
        if len(recordings) >= MIN_SHARED_RECORDINGS:
            pool = ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("fork"))
            stack.callback(pool.shutdown, cancel_futures=True)
            rows = pool.map(_columns, recordings, chunksize=8)
        files = [stack.enter_context((folder / name).open("wb")) for name in _COLUMNS]
        for index, (recording, columns) in enumerate(zip(recordings, rows, strict=True)):
            if index % 1000 == 0:
                log.info("features: %d of %d in %s", index, len(recordings), recording.path.parent)
            for file, column in zip(files, columns, strict=True):
                file.write(column.tobytes())
            frames.append(len(columns[0]) // HOP_SAMPLES)
    np.save(folder / "frames.npy", frames)
