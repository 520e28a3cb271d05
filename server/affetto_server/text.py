"""Text to phoneme ids, in segments that fit the encoder."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from piper import espeakbridge
from piper.phonemize_espeak import ESPEAK_DATA_DIR
from rapidfuzz.distance import Levenshtein

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_TEXT_CHARACTERS, MAX_TEXT_PHONEMES, MAX_TOKENS

BLANK, START, END = "_", "^", "$"
SENTENCE_PAUSE_S, CLAUSE_PAUSE_S = 0.25, 0.08

# espeak silently drops the end of a word past about 160 phonemes.
LONG_RUN = re.compile(r"\d{12}(?=\d{4})|[^\s\d]{30}(?=[^\s\d]{4})")
LANGUAGE_SWITCH = re.compile(r"\([^)]+\)")
CUTS = [re.compile(pattern) for pattern in (r"[.!?]\S?\s", r"[,;:]\s", r"\s", r".")]
# English voices name a lone Greek letter correctly; other scripts come out as "Chinese letter".
ENGLISH_SCRIPTS = ("LATIN", "GREEK", "MODIFIER")


@dataclass(frozen=True)
class Segment:
    ids: list[int]
    pause_s: float
    """Silence between this segment and the next."""
    words: list[int] | None = None
    """For each token, the index of its word in `text.split()`; see `Phonemizer.with_words`."""


@dataclass(frozen=True)
class _Clause:
    phonemes: str
    ends_sentence: bool


class Phonemizer:
    """espeak keeps global state, so use all instances from one thread."""

    def __init__(
        self,
        espeak_voice: str,
        phoneme_ids: Mapping[str, Sequence[int]],
        max_tokens: int = MAX_TOKENS,
    ) -> None:
        espeakbridge.initialize(str(ESPEAK_DATA_DIR))
        self._voice, self._ids = espeak_voice, phoneme_ids
        tokens_per_phoneme = max(map(len, phoneme_ids.values())) + len(phoneme_ids[BLANK])
        self._room = (max_tokens - len(self._encode(""))) // tokens_per_phoneme

    def segments(self, text: str) -> list[Segment]:
        cleaned = self._clean(text)
        espeakbridge.set_voice(self._voice)
        clauses, phonemes = [], 0
        for clause in self._clauses(cleaned):
            clauses.append(clause)
            phonemes += len(clause.phonemes)
            if phonemes > MAX_TEXT_PHONEMES:
                raise InvalidArgumentError(
                    f"TEXT reads as more than the limit of {MAX_TEXT_PHONEMES} phonemes "
                    "(numbers and symbols expand); send it in parts"
                )
        if not clauses:
            raise InvalidArgumentError("TEXT has no words that this voice can speak")
        packed = clauses[:1]
        for clause in clauses[1:]:
            joined = f"{packed[-1].phonemes} {clause.phonemes}"
            if packed[-1].ends_sentence or len(joined) > self._room:
                packed.append(clause)
            else:
                packed[-1] = _Clause(joined, clause.ends_sentence)
        pauses = [SENTENCE_PAUSE_S if c.ends_sentence else CLAUSE_PAUSE_S for c in packed[:-1]]
        return [
            Segment(self._encode(clause.phonemes), pause_s)
            for clause, pause_s in zip(packed, [*pauses, 0.0], strict=True)
        ]

    def with_words(self, text: str, segments: Sequence[Segment]) -> list[Segment]:
        """Find the word that each token came from.

        espeak joins and expands words as it reads, and reports no positions. So each word is
        also read alone, and the two readings are aligned.
        """
        espeakbridge.set_voice(self._voice)
        alone: list[int] = []
        words: list[int] = []
        for index, word in enumerate(text.split()):
            clauses = self._clauses(_speakable(word))
            ids = self._encode("".join(f"{clause.phonemes} " for clause in clauses))
            ids = ids[len(self._encode("")) - 1 : -1]
            alone += ids
            words += [index] * len(ids)
        together = [token for segment in segments for token in segment.ids]
        found: list[int] = []
        for _, start, stop, first, last in Levenshtein.opcodes(together, alone).as_list():
            places = (first + (i * (last - first)) // (stop - start) for i in range(stop - start))
            found += (words[min(place, len(words) - 1)] if words else 0 for place in places)
        remaining = iter(found)
        return [replace(s, words=list(islice(remaining, len(s.ids)))) for s in segments]

    def _clean(self, text: str) -> str:
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InvalidArgumentError(
                f"TEXT has {len(text)} characters; the limit is {MAX_TEXT_CHARACTERS}"
            )
        if not (text := _speakable(text)):
            raise InvalidArgumentError("TEXT is empty")
        if text.startswith("<speak"):
            raise InvalidArgumentError("TEXT is SSML, which is not supported; send plain text")
        if all(unicodedata.category(character)[0] in "PZC" for character in text):
            raise InvalidArgumentError("TEXT is only punctuation; it needs at least one word")
        if self._voice.startswith("en"):
            for character in filter(str.isalpha, set(unicodedata.normalize("NFKC", text))):
                if not (name := unicodedata.name(character, "")).startswith(ENGLISH_SCRIPTS):
                    raise InvalidArgumentError(
                        f"TEXT has {character!r} ({name}); this voice reads Latin script only"
                    )
        return text

    def _clauses(self, text: str, ends_sentence: bool = True) -> Iterator[_Clause]:
        """Cut the text, not the phonemes: espeak silently truncates a long clause."""
        clauses = []
        for phonemes, mark, last in espeakbridge.get_phonemes(text):
            spoken = unicodedata.normalize("NFD", LANGUAGE_SWITCH.sub("", phonemes))
            if spoken.strip():
                clauses.append(_Clause(spoken + mark, last))
        if any(len(clause.phonemes) > self._room for clause in clauses):
            cut, at_sentence_end = _best_cut(text)
            yield from self._clauses(text[:cut].strip(), at_sentence_end)
            yield from self._clauses(text[cut:].strip(), ends_sentence)
        elif clauses:
            yield from clauses[:-1]
            yield _Clause(clauses[-1].phonemes, ends_sentence)

    def _encode(self, phonemes: str) -> list[int]:
        known = [START, *(phoneme for phoneme in phonemes if phoneme in self._ids)]
        spaced = [i for phoneme in known for i in (*self._ids[phoneme], *self._ids[BLANK])]
        return [*spaced, *self._ids[END]]


def _speakable(text: str) -> str:
    """espeak stops at a NUL, and takes other control characters as commands."""
    plain = "".join(
        " " if category == "Cc" and character != "\n" else character
        for character in unicodedata.normalize("NFC", "\n".join(text.splitlines()))
        if (category := unicodedata.category(character)) != "Cf"
    )
    return LONG_RUN.sub(r"\g<0> ", plain.strip())


def _best_cut(text: str) -> tuple[int, bool]:
    """The strongest kind of boundary, nearest the middle, and whether it ends a sentence."""
    for pattern in CUTS:
        if cuts := [match.end() for match in pattern.finditer(text) if match.end() < len(text)]:
            return min(cuts, key=lambda cut: abs(2 * cut - len(text))), pattern is CUTS[0]
    raise InvalidArgumentError(f"TEXT has {text!r}, which reads as too many phonemes")
