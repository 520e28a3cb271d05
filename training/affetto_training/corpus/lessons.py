"""What the teacher leaves for each sentence: its timing and melody, and sometimes its sound."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from affetto_frontend.text.symbols import END, MARKS, START
from affetto_spec.files import replacing
from affetto_spec.shared.mel import HOP_SAMPLES, MIN_F0_HZ, SAMPLE_RATE

SUFFIX = ".lesson.json"
UNIT_S = 0.025
ONSET_UNITS, RELEASE_UNITS = 3, 3
"""This is how far speech reaches into the silent token before it, and into the mark after it."""
PAUSE_UNITS = 7
"""A word's first token that lasts this long starts with a pause."""
MAX_SLOPE = 0.05
"""Log F0 moves at most this far in one step. What is steeper is the curve on its way to 0."""
STRESS_MARKS = "\u02c8\u02cc"


@dataclass(frozen=True)
class Lesson:
    voice: str
    text: str
    symbols: list[str]
    """These are the espeak phonemes behind each of Kokoro's tokens, which may be none or two."""
    units: list[int]
    """This is each token's duration as Kokoro predicted it, in UNIT_S."""
    f0_hz: list[int]
    """These are two values a unit, near 0 where there is no voice."""
    varied: bool = False
    """This tells whether pitch and tempo were moved from the voice's own, to teach its sound over a
    range.
    """
    split: str = "train"
    emotion: str = "neutral"
    strength: float = 0.0
    """How strongly the emotion was played; 1 is usual."""
    language: str = "en"
    whispered: bool = False
    """Whether the sound has no voice. Its pitch is then that of the same line said aloud."""

    def write(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, path: Path) -> "Lesson":
        return cls(**json.loads(path.read_bytes()))

    def timing(self) -> tuple[str, NDArray[np.int64]]:
        """Return the phonemes, from START to END, and the mel frames of each.

        As in the aligner's output, a stress mark and a space between two sounds have none.
        """
        phonemes, lengths, carried = START, [0.0], 0.0
        lead, *spans, tail = np.diff(edges_of(self.units))
        lengths[0] = lead
        for symbols, span in zip(self.symbols[1:-1], spans, strict=True):
            if phonemes[-1] == " " and symbols and span >= PAUSE_UNITS:
                lengths[-1], span = lengths[-1] + span - 2, 2
            phonemes += symbols
            if symbols in ("", " "):
                lengths[-1] += span
                lengths += [0.0] * len(symbols)
            elif symbols in STRESS_MARKS:
                lengths, carried = [*lengths, 0.0], carried + span
            elif symbols in MARKS:
                lengths[-1] += (release := min(span, RELEASE_UNITS))
                lengths.append(span - release)
            else:
                lengths, carried = [*lengths, *[(span + carried) / len(symbols)] * len(symbols)], 0
        frames = np.cumsum([*lengths, tail + carried]) * UNIT_S * SAMPLE_RATE / HOP_SAMPLES
        ends = np.minimum(frames.round(), np.floor(frames[-1] + 1e-6)).astype(np.int64)
        return phonemes + END, np.diff(ends, prepend=0)

    def contour(self, frames: int) -> NDArray[np.float32]:
        """Return log F0 at the centre of each mel frame, with its gaps bridged."""
        f0_hz = np.array(self.f0_hz, np.float32)
        voiced = steadily_voiced(f0_hz)
        spoken = np.arange(len(f0_hz)) < 2 * (edges_of(self.units)[-3] + RELEASE_UNITS)
        level = voiced & spoken & (np.abs(np.gradient(np.log(f0_hz.clip(1)))) < MAX_SLOPE)
        (steady,) = np.nonzero(level if level.any() else voiced)
        at = (np.arange(frames) + 0.5) * HOP_SAMPLES / SAMPLE_RATE / (UNIT_S / 2) - 0.5
        return np.interp(at, steady, np.log(f0_hz[steady])).astype(np.float32)


def edges_of(units: list[int]) -> NDArray[np.int64]:
    """Return where each token starts to be heard, and the last one ends, in units.

    Kokoro's decoder runs one token ahead of its durations: each sounds in the time of the token
    before it.
    """
    ends = np.cumsum(units)
    return np.array([0, max(ends[0] - ONSET_UNITS, 0), *ends[:-2], ends[-1]])


def audio_of(lesson: Path) -> Path:
    """Return where a lesson's sound is, if it was rendered."""
    return lesson.with_name(lesson.name.replace(SUFFIX, ".flac"))


def lessons_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*/*{SUFFIX}"))


def steadily_voiced(f0_hz: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Leaves out the ramps by which Kokoro's curve falls to 0 and comes back."""
    voiced = np.pad(f0_hz > MIN_F0_HZ, 2)
    steady: NDArray[np.bool_] = np.lib.stride_tricks.sliding_window_view(voiced, 5).all(axis=1)
    return steady
