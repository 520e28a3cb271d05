"""A corpus's transcripts as phoneme ids, read by the front end that the server uses."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from piper.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from affetto_frontend.text.phonemizer import Phonemizer
from affetto_frontend.text.reader import Script
from affetto_frontend.text.symbols import BLANK, END, MARKS, RISE, START, Alphabet
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.languages import language_of
from affetto_training.corpus.layouts import Recording

ID = {symbol: ids[0] for symbol, ids in DEFAULT_PHONEME_ID_MAP.items() if len(symbol) == 1}
ID[RISE] = ID.pop("\N{UPWARDS ARROW}")
_SYMBOLS = {number: symbol for symbol, number in ID.items()}
PAUSES = [ID[symbol] for symbol in f" {START}{END}{MARKS}"]
"""These are tokens that stand for silence, of any length or none."""
LONG = ID["\N{MODIFIER LETTER TRIANGULAR COLON}"]
STRESSES = [ID["\N{MODIFIER LETTER VERTICAL LINE}"], ID["\N{MODIFIER LETTER LOW VERTICAL LINE}"]]


def espeak_voice(language: str) -> str:
    return language_of(language).espeak_voice


def phoneme_ids(seen: Iterable[int]) -> dict[str, tuple[int, ...]]:
    """Return the trained symbols, with no blanks. An untrained mark reads as a comma."""
    known = {*seen, ID[START], ID[END]}
    fallbacks = {mark: (ID[","],) for mark in MARKS if ID[","] in known}
    return fallbacks | {s: (i,) for s, i in ID.items() if i in known} | {BLANK: ()}


@cache
def phonemizer(language: str) -> Phonemizer:
    return Phonemizer(Alphabet(espeak_voice(language), phoneme_ids(ID.values())))


def phonemes_of(text: str, language: str = "en") -> list[str]:
    """Return the phonemes of each sentence, as the server reads it."""
    segments = phonemizer(language).read(Script(text, language).phrases, locate=False)
    return ["".join(_SYMBOLS[i] for i in segment.ids[1:-1]) for segment in segments]


def transcribe(recordings: Sequence[Recording]) -> list[NDArray[np.int64]]:
    transcripts = []
    for recording in recordings:
        # espeak spells out short words in capitals, which is how LibriSpeech writes them all.
        text = recording.text.lower() if recording.text.isupper() else recording.text
        try:
            segments = phonemizer(recording.language).segments(text + "." * text[-1].isalnum())
        except (InvalidArgumentError, RuntimeError) as error:
            raise InvalidArgumentError(
                f"cannot read the text of {recording.path} as {recording.language!r}: {error}"
            ) from error
        inner = [token for segment in segments for token in (*segment.ids[1:-1], ID[" "])]
        transcripts.append(np.array([ID[START], *inner[:-1], ID[END]]))
    return transcripts
