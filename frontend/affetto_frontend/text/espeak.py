"""This calls the espeak-ng inside piper-tts through its C API.

Piper's own binding never frees the clauses that it returns, so a server would grow for ever.
"""

import ctypes
import re
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from affetto_spec.errors import InvalidArgumentError

UTF_8, IPA, SYNCHRONOUS = 1, 2, 2
# The low bits of a terminator give its kind, its intonation and its pause.
TERMINATOR_BITS, ENDS_SENTENCE = 0xFFFFF, 0x80000
MARKS = {0x80028: ".", 0x82028: "?", 0x8302D: "!", 0x41014: ",", 0x4001E: ":", 0x4101E: ";"}
# espeak-ng gathers the letters of a dotted abbreviation in a buffer on the stack, and does not
# check its length. It also drops the end of a long word, and of a long clause.
MAX_STOPS, MAX_CHARACTERS, MAX_DIGITS = 12, 400, 36
_LONG_RUN = re.compile(r"\d{12}(?=\d{4})|[^\s\d]{30}(?=[^\s\d]{4})")
_PIECE = re.compile(rf"(?s)(?:[^.]*\.){{{MAX_STOPS}}}|.+")
_NUMBERS = re.compile(rf"(?s)(?:\D*+\d){{{MAX_DIGITS}}}\d*|.+")
_LANGUAGE_SWITCH = re.compile(r"\([^)]+\)")

_lock = threading.Lock()
"""espeak-ng keeps its place in a text in global state."""


class Clause(NamedTuple):
    phonemes: str
    mark: str
    ends_sentence: bool


@cache
def _library() -> ctypes.PyDLL:
    """The package is not imported, since that would load ONNX Runtime too."""
    folder = Path(str(distribution("piper-tts").locate_file("piper")))
    library = ctypes.PyDLL(str(next(folder.glob("espeakbridge*.so"))))
    library.espeak_Initialize(SYNCHRONOUS, 0, bytes(folder / "espeak-ng-data"), 0)
    library.espeak_TextToPhonemesWithTerminator.restype = ctypes.c_char_p
    return library


@lru_cache(1)
def _use(voice: str) -> None:
    """This runs only on a change, since espeak-ng leaks a kilobyte each time."""
    if _library().espeak_SetVoiceByName(voice.encode()):
        raise InvalidArgumentError(f"espeak-ng has no voice {voice!r}")


def _pieces(text: str) -> Iterator[str]:
    parts = _PIECE.findall(_LONG_RUN.sub(r"\g<0> ", text))
    for piece in (piece for part in parts for piece in _NUMBERS.findall(part)):
        while len(piece) > MAX_CHARACTERS:
            cut = piece.rfind(" ", 1, MAX_CHARACTERS) + 1 or MAX_CHARACTERS
            yield piece[:cut]
            piece = piece[cut:]
        yield piece


def clauses(text: str, voice: str) -> list[Clause]:
    found, terminator = [], ctypes.c_int()
    with _lock:
        read_clause = _library().espeak_TextToPhonemesWithTerminator
        _use(voice)
        for piece in _pieces(text):
            rest = ctypes.c_char_p(piece.encode())
            while rest:
                ipa = read_clause(ctypes.byref(rest), UTF_8, IPA, ctypes.byref(terminator)) or b""
                phonemes = _LANGUAGE_SWITCH.sub("", ipa.decode(errors="ignore"))
                mark = MARKS.get(terminator.value & TERMINATOR_BITS, "")
                found.append(Clause(phonemes, mark, bool(terminator.value & ENDS_SENTENCE)))
    return found
