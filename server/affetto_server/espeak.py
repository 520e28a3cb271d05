"""The espeak-ng inside piper-tts, through its C API.

Piper's own binding never frees the clauses that it returns, so a server would grow for ever.
"""

import ctypes
import threading
from functools import cache, lru_cache

from piper import espeakbridge
from piper.phonemize_espeak import ESPEAK_DATA_DIR

UTF_8, IPA = 1, 2
# The low bits of a terminator: its kind, its intonation and its pause.
TERMINATOR_BITS, ENDS_SENTENCE = 0xFFFFF, 0x80000
MARKS = {0x80028: ".", 0x82028: "?", 0x8302D: "!", 0x41014: ",", 0x4001E: ":", 0x4101E: ";"}

_lock = threading.Lock()
"""espeak keeps its place in a text in global state."""


@cache
def _library() -> ctypes.PyDLL:
    espeakbridge.initialize(str(ESPEAK_DATA_DIR))
    library = ctypes.PyDLL(espeakbridge.__file__)
    library.espeak_TextToPhonemesWithTerminator.restype = ctypes.c_char_p
    return library


@lru_cache(1)
def _use(voice: str) -> None:
    """Only on a change, since espeak leaks a kilobyte each time."""
    espeakbridge.set_voice(voice)


def clauses(text: str, voice: str) -> list[tuple[str, str, bool]]:
    """Each one's IPA, the mark that ends it, and whether it ends a sentence."""
    rest, terminator, found = ctypes.c_char_p(text.encode()), ctypes.c_int(), []
    with _lock:
        read_clause = _library().espeak_TextToPhonemesWithTerminator
        _use(voice)
        while rest:
            ipa = read_clause(ctypes.byref(rest), UTF_8, IPA, ctypes.byref(terminator)) or b""
            mark = MARKS.get(terminator.value & TERMINATOR_BITS, "")
            found.append((ipa.decode(), mark, bool(terminator.value & ENDS_SENTENCE)))
    return found
