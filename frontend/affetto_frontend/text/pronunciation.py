"""Words become phonemes: espeak-ng's, but for those whose sounds are already known."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

from affetto_frontend.text import espeak
from affetto_frontend.text.document import Spoken
from affetto_frontend.text.symbols import PRIMARY, SECONDARY, VOWELS, Alphabet, as_espeak_writes
from affetto_spec.errors import InvalidArgumentError

STAND_INS = "fozzoth", "ozzoth"
"""espeak-ng reads one of these in place of a known word, so that its neighbours, such as "the"
before a vowel, sound as they do inside a sentence."""
MAX_GIVEN_SYMBOLS = 100
_STRESS = f"[{PRIMARY}{SECONDARY}]"
_LETTERS = re.compile(r"([A-Z](?:-[A-Z])*-?)('s)?")
_ROMAN = re.compile(f"ɹ{SECONDARY}(?:oʊ|əʊ)mən ")


def clauses(words: Sequence[Spoken], alphabet: Alphabet) -> list[espeak.Clause]:
    voice, known, texts = alphabet.espeak_voice, [], []
    for word in words:
        if word.sounds is None:
            texts.append(word.text)
        else:
            known.append(phonemes := _phonemes(word, alphabet))
            vowel = phonemes.lstrip(PRIMARY + SECONDARY)[:1] in VOWELS
            texts.append(STAND_INS[vowel] + re.findall(r"[.,!?;:]*(?=\W*$)", word.text + " ")[0])
    read = _read(text := " ".join(texts), voice)
    if "roman" not in text.lower():  # espeak-ng says that word before any numeral that it finds.
        read = [clause._replace(phonemes=_ROMAN.sub("", clause.phonemes)) for clause in read]
    if not known:
        return read
    pattern, left = _stand_in_pattern(voice), iter(known)
    if sum(len(pattern.findall(clause.phonemes)) for clause in read) == len(known):
        return [c._replace(phonemes=pattern.sub(lambda _: next(left), c.phonemes)) for c in read]
    if len(words) == 1:
        return [espeak.Clause(known[0], "", False)]
    half = len(words) // 2  # Some word of the text itself sounds like a stand-in.
    return clauses(words[:half], alphabet) + clauses(words[half:], alphabet)


def _read(text: str, voice: str) -> list[espeak.Clause]:
    """espeak-ng stops at a NUL, and takes other control characters as commands."""
    if not (text.isascii() and text.isprintable()):
        text = "".join(
            " " if category == "Cc" and character != "\n" else character
            for character in unicodedata.normalize("NFC", "\n".join(text.splitlines()))
            if (category := unicodedata.category(character)) not in ("Cf", "Cs")
        )
    return [
        clause._replace(phonemes=unicodedata.normalize("NFD", clause.phonemes))
        for clause in espeak.clauses(text.strip(), voice)
        if clause.phonemes.strip()
    ]


@lru_cache(1024)
def _alone(text: str, voice: str) -> str:
    return " ".join(clause.phonemes for clause in _read(text, voice))


@cache
def _stand_in_pattern(voice: str) -> re.Pattern[str]:
    plain = (re.sub(_STRESS, "", _alone(word, voice)) for word in STAND_INS)
    return re.compile("|".join("".join(f"{_STRESS}?{re.escape(s)}" for s in p) for p in plain))


def check(sounds: str, alphabet: Alphabet, source: str) -> None:
    """Raise an error that names `source` if the voice cannot say a given pronunciation."""
    _phonemes(Spoken("", 0, sounds=sounds, given=True), alphabet, source)


def _phonemes(word: Spoken, alphabet: Alphabet, source: str = "TEXT") -> str:
    sounds, voice = word.sounds or "", alphabet.espeak_voice
    if letters := _LETTERS.fullmatch(sounds):
        *first, last = (_alone(letter, voice) for letter in re.findall(r"\w", letters[1]))
        spelled = "".join(first).replace(PRIMARY, SECONDARY) + last
        return _possessive(spelled) if letters[2] else spelled
    stem = sounds.removesuffix("'s")
    if stem.startswith("/"):
        phonemes = as_espeak_writes(stem, voice)
    else:
        syllables = ((part, _alone(part.lower(), voice)) for part in stem.split("-"))
        phonemes = "".join(x if part.isupper() else re.sub(_STRESS, "", x) for part, x in syllables)
    lacking = [s for s in phonemes if s not in alphabet.phoneme_ids or s in "^$_"]
    if word.given and lacking and stem.startswith("/"):
        raise InvalidArgumentError(
            f"{source} has the phoneme {lacking[0]!r}, which this voice lacks"
        )
    if len(phonemes) > MAX_GIVEN_SYMBOLS:
        raise InvalidArgumentError(
            f"{source} has a pronunciation of over {MAX_GIVEN_SYMBOLS} symbols"
        )
    return phonemes if stem == sounds else _possessive(phonemes)


def _possessive(phonemes: str) -> str:
    last = phonemes[-1:]
    return phonemes + ("ɪz" if last in "szʃʒ" else "s" if last in "ptkfθ" else "z")
