"""The language of each of Kokoro's voices, and how it spells that language's phonemes.

Kokoro learnt from misaki, which writes a diphthong or an affricate as one token.
"""

from pathlib import Path

from affetto_frontend.text.symbols import RISE
from affetto_spec.errors import InvalidArgumentError

LANGUAGE_BY_INITIAL = {"a": "en", "b": "en", "e": "es", "f": "fr", "i": "it", "p": "pt"}

_DIPHTHONGS = {"eɪ": "A", "aɪ": "I", "aʊ": "W", "ɔɪ": "Y", "oʊ": "O"}
_AFFRICATES = {"dʒ": "ʤ", "tʃ": "ʧ"}
_RESPELLINGS = {
    "en": _DIPHTHONGS | _AFFRICATES | {"ɜː": "ɜɹ", "ɚ": "əɹ", "ɾ": "T", "ː": ""},
    "fr": _DIPHTHONGS | {"əʊ": "Q"},
    # In Italian, espeak-ng writes the two vowels of "paura" as it writes a diphthong elsewhere.
    "it": _AFFRICATES | {"eɪ": "A", "aɪ": "I", "ts": "ʦ", "dz": "ʣ", "ss": "S"},
}


def language_of(voice: str) -> str:
    """Kokoro names a voice by its language and its sex, as in `ef_dora`; a file may do neither."""
    prefix, _, name = Path(voice).stem.partition("_")
    if len(prefix) != 2 or not name:
        return "en"
    if prefix[0] not in LANGUAGE_BY_INITIAL:
        raise InvalidArgumentError(
            f"{voice} speaks a language that Affetto cannot read; "
            f"use a voice whose name starts with one of {', '.join(LANGUAGE_BY_INITIAL)}"
        )
    return LANGUAGE_BY_INITIAL[prefix[0]]


def respellings(language: str) -> dict[str, str]:
    """Return what stands in Kokoro's input for one or two of espeak-ng's symbols."""
    return _RESPELLINGS.get(language, _DIPHTHONGS | _AFFRICATES) | {RISE: "?"}
