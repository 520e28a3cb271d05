"""Acted recordings for evaluation, among them three corpora that no recipe can read."""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from affetto_client import Audio
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.features import read_recording
from affetto_training.corpus.layouts import NEUTRAL, Recording, list_corpus
from affetto_training.evaluation.judges import RATE

EMOTIONS = (NEUTRAL, "happy", "angry", "sad")
"""The emotions that every acted corpus has."""
RAVDESS_EMOTIONS = (NEUTRAL, "calm", "happy", "sad", "angry", "fear", "disgust", "surprised")
RAVDESS_SENTENCES = ("Kids are talking by the door.", "Dogs are sitting by the door.")
EMOTALE_EMOTIONS = {"N": NEUTRAL, "H": "happy", "A": "angry", "S": "sad", "B": "bored"}
DEVELOPMENT_EVERY = 3
"""One in this many actors of RAVDESS and EmoTale is in the development split."""


def load(recording: Recording) -> Audio:
    return Audio(read_recording(recording.path), RATE)


def acted(recordings: Sequence[Recording]) -> list[Recording]:
    """Return the recordings in EMOTIONS, by speakers who have them all."""
    pairs = {(recording.speaker, recording.emotion) for recording in recordings}
    return [
        recording
        for recording in recordings
        if recording.emotion in EMOTIONS and all((recording.speaker, e) in pairs for e in EMOTIONS)
    ]


def references_in(recordings: Sequence[Recording], emotion: str, count: int) -> list[Recording]:
    """Return `count` recordings of an emotion, or none if there are none.

    Where listeners were asked, they heard these as intended.
    """
    actors = {recording.speaker for recording in acted(recordings)}
    fitting = [
        r for r in recordings if r.speaker in actors and r.emotion == emotion and r.convincing
    ]
    random.Random(0).shuffle(fitting)
    return [fitting[i % len(fitting)] for i in range(count) if fitting]


def list_actors(path: Path) -> list[Recording]:
    """List RAVDESS, EmoTale or TESS as published, or else the test split of any other corpus."""
    published = [r for file in sorted(path.resolve().rglob("*.wav")) for r in _named(file)]
    if not acted(recordings := published or list_corpus(path, "test")):
        raise InvalidArgumentError(f"no speaker in {path} has all of {', '.join(EMOTIONS)}")
    return recordings


def _split(actor: int) -> str:
    return "test" if actor % DEVELOPMENT_EVERY else "dev"


def _named(file: Path) -> Iterator[Recording]:
    """Yield the recording, if one of the three corpora names its files so."""
    if match := re.fullmatch(r"03-01-0([1-8])-0([12])-0([12])-\d\d-(\d\d)", file.stem):
        emotion, strong, sentence, actor = map(int, match.groups())
        yield Recording(
            file,
            f"ravdess_{actor}",
            RAVDESS_SENTENCES[sentence - 1],
            RAVDESS_EMOTIONS[emotion - 1],
            split=_split(actor),
            intensity=("low", "high")[strong - 1],
        )
    elif match := re.fullmatch(r"(EN|DK)_(\d{3})_([NHASB])_(\d)", file.stem):
        country, number, letter, line = match.groups()
        yield Recording(
            file,
            f"emotale_{country}{number}",
            f"Sentence {line}",
            EMOTALE_EMOTIONS[letter],
            language="en" if country == "EN" else "da",
            split=_split(int(number)),
        )
    elif match := re.fullmatch(r"([OY]AF)_([a-z]+)_([a-z]+)", file.stem):
        name, word, label = match.groups()
        label = "surprised" if label == "ps" else label
        yield Recording(file, f"tess_{name}", f"Say the word {word}.", label, split="test")
