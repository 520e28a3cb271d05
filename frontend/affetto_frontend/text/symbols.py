"""The symbols of a voice, and IPA as users write it turned into those."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from affetto_spec.languages import code_of, language_of
from affetto_spec.limits import MAX_TOKENS

BLANK, START, END = "_", "^", "$"
RISE = "\N{INVERTED QUESTION MARK}"
"""This ends a question that asks for yes or no, in the voices that have it."""
MARKS = f".,!?;:{RISE}"
PRIMARY, SECONDARY = "ˈ", "ˌ"
VOWELS = "aeiouyæøœɐɑɒɔəɚɛɜɝɪʊʌᵻ"

# Dictionaries write some sounds in other ways than espeak-ng, which the voices learnt from.
_SPELLINGS = str.maketrans(
    {"g": "ɡ", "'": PRIMARY, ":": "ː", "ʤ": "dʒ", "ʧ": "tʃ", "ɝ": "ɜː", "ɫ": "l"}
    | dict.fromkeys("./[]\u0361\u035c\u032f\u032c\u02b0", "")
)
_STRESS_BEFORE_ONSET = re.compile(f"([{PRIMARY}{SECONDARY}])([^ {VOWELS}]{{1,4}})")
_BRITISH = [
    (f"ɑː(?!ɹ(?![{PRIMARY}{SECONDARY}{VOWELS}]))", "ɒ"),
    (f"([ɪɛʊ])ɹ(?![{PRIMARY}{SECONDARY}{VOWELS}])", r"\1ə"),
    (f"ɹ(?![{PRIMARY}{SECONDARY}{VOWELS}])", ""),
    (f"ɚ(?=[{PRIMARY}{SECONDARY}{VOWELS}])", "əɹ"),
    *(("ɚ", "ə"), ("oʊ", "əʊ"), ("æ", "a"), ("ɾ", "t"), ("ᵻ", "ɪ")),
]


class Alphabet(NamedTuple):
    espeak_voice: str
    phoneme_ids: Mapping[str, Sequence[int]]
    max_tokens: int = MAX_TOKENS

    @property
    def language(self) -> str:
        return code_of(self.espeak_voice)

    def in_language(self, code: str | None) -> "Alphabet":
        """A model's voices share its symbols. Its own language keeps its own accent."""
        if code is None or code == self.language:
            return self
        return self._replace(espeak_voice=language_of(code).espeak_voice)


def as_espeak_writes(ipa: str, espeak_voice: str) -> str:
    """espeak-ng puts a stress mark before the vowel, and not at the start of its syllable."""
    phonemes = unicodedata.normalize("NFD", ipa).translate(_SPELLINGS).replace("ːː", "ː")
    if code_of(espeak_voice) == "en":
        phonemes = phonemes.replace("r", "ɹ")
    phonemes = _STRESS_BEFORE_ONSET.sub(r"\2\1", phonemes)
    for american, british in _BRITISH if espeak_voice in ("en", "en-gb") else ():
        phonemes = re.sub(american, british, phonemes)
    return phonemes
