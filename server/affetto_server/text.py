"""Text to phoneme ids, in segments that fit the encoder."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

from rapidfuzz.distance import Levenshtein

from affetto_server import espeak
from affetto_server.reading.script import Passage, Spoken
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_TEXT_PHONEMES, MAX_TOKENS

BLANK, START, END = "_", "^", "$"
RISE = "\N{INVERTED QUESTION MARK}"
"""Ends a question that asks for yes or no, for the voices that have this symbol."""
MARKS = f".,!?;:{RISE}"
# What, where, when, why, who, how or which, perhaps after a conjunction, with no stress marks.
ASKS_WHAT = re.compile(
    "((\u00e6nd|b\u028ct|so\u028a|\u00f0\u025bn|na\u028a) )?"
    "(w\u028ct|w\u025b\u0279|w\u025bn|wa\u026a|hu\u02d0|ha\u028a|w\u026at\u0283)[szdml]?[ ,?]"
)
SENTENCE_END = re.compile(r"[.!?][\"')\]]*$")
# As dictionaries write them, to as espeak does.
IPA_SPELLINGS = str.maketrans(
    {"g": "\u0261", "r": "\u0279", "'": "\u02c8", ":": "\u02d0", ".": "", "\u0361": "", "/": ""}
)
# espeak marks stress at the vowel, not at the start of its syllable.
STRESS_BEFORE_ONSET = re.compile(
    "([\u02c8\u02cc])([^ aeiouy\u00e6\u0250-\u0252\u0254\u0259-\u025d\u026a\u028a\u028c]{1,4})"
)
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
    words: list[Spoken]
    """For each token."""
    sounds: list[bool]
    """Whether each token is speech, as against a space, a mark or a blank."""


@dataclass(frozen=True)
class _Clause:
    phonemes: str
    ends_sentence: bool


class Phonemizer:
    def __init__(
        self,
        espeak_voice: str,
        phoneme_ids: Mapping[str, Sequence[int]],
        max_tokens: int = MAX_TOKENS,
    ) -> None:
        self._voice, self._ids = espeak_voice, phoneme_ids
        silent = f" {BLANK}{START}{END}{MARKS}"
        self._silent = {token for symbol in silent for token in phoneme_ids.get(symbol, ())}
        tokens_per_phoneme = max(map(len, phoneme_ids.values())) + len(phoneme_ids[BLANK])
        self._room = (max_tokens - len(self._encode(""))) // tokens_per_phoneme

    def segments(self, text: str) -> list[Segment]:
        """Text as it is, with none of its written forms expanded."""
        return self.read([Passage([Spoken(text, 0)])], locate=False)

    def read(self, passages: Sequence[Passage], locate: bool) -> list[Segment]:
        """Without `locate`, every token is put down to its passage's first word."""
        self._check([word for passage in passages for word in passage.spoken])
        segments: list[Segment] = []
        phonemes = 0
        for passage in passages:
            clauses = []
            for clause in self._passage_clauses(passage.spoken):
                clauses.append(clause)
                if (phonemes := phonemes + len(clause.phonemes)) > MAX_TEXT_PHONEMES:
                    raise InvalidArgumentError(
                        f"TEXT reads as more than the limit of {MAX_TEXT_PHONEMES} phonemes "
                        "(numbers and symbols expand); send it in parts"
                    )
            own = list(self._pack(clauses, passage.spoken[0]))
            segments += self._locate(own, passage.spoken) if locate and own else own
            if segments and (passage.pause_s is not None or passage is passages[-1]):
                kept_s = 0.0 if own else segments[-1].pause_s
                segments[-1] = replace(segments[-1], pause_s=kept_s + (passage.pause_s or 0.0))
        if not segments:
            raise InvalidArgumentError("TEXT has no words that this voice can speak")
        return segments

    def _pack(self, clauses: Sequence[_Clause], word: Spoken) -> Iterator[Segment]:
        clauses = list(_with_rises(clauses)) if RISE in self._ids else clauses
        packed = list(clauses[:1])
        for clause in clauses[1:]:
            joined = f"{packed[-1].phonemes} {clause.phonemes}"
            if packed[-1].ends_sentence or len(joined) > self._room:
                packed.append(clause)
            else:
                packed[-1] = _Clause(joined, clause.ends_sentence)
        for clause in packed:
            ids = self._encode(clause.phonemes)
            pause_s = SENTENCE_PAUSE_S if clause.ends_sentence else CLAUSE_PAUSE_S
            yield Segment(ids, pause_s, [word] * len(ids), [i not in self._silent for i in ids])

    def _locate(self, segments: Sequence[Segment], spoken: Sequence[Spoken]) -> list[Segment]:
        """Find the word that each token came from.

        espeak joins and expands words as it reads, and reports no positions. So each word is
        also read alone, and the two readings are aligned.
        """
        alone: list[int] = []
        words: list[Spoken] = []
        for word in spoken:
            ids = self._encode("".join(f"{c.phonemes} " for c in self._passage_clauses([word])))
            ids = ids[len(self._encode("")) - 1 : -1]
            alone += ids
            words += [word] * len(ids)
        words = words or [spoken[0]]
        together = [token for segment in segments for token in segment.ids]
        found: list[Spoken] = []
        for _, start, stop, first, last in Levenshtein.opcodes(together, alone).as_list():
            places = (first + (i * (last - first)) // (stop - start) for i in range(stop - start))
            found += (words[min(place, len(words) - 1)] for place in places)
        remaining = iter(found)
        return [replace(s, words=list(islice(remaining, len(s.ids)))) for s in segments]

    def _check(self, spoken: Sequence[Spoken]) -> None:
        text = _speakable(" ".join(word.text for word in spoken))
        if not any(word.ipa for word in spoken):
            if not text:
                raise InvalidArgumentError("TEXT is empty")
            if all(unicodedata.category(character)[0] in "PZC" for character in text):
                raise InvalidArgumentError("TEXT is only punctuation; it needs at least one word")
        if self._voice.startswith("en"):
            for character in filter(
                str.isalpha, dict.fromkeys(unicodedata.normalize("NFKC", text))
            ):
                if not (name := unicodedata.name(character, "")).startswith(ENGLISH_SCRIPTS):
                    raise InvalidArgumentError(
                        f"TEXT has {character!r} ({name}); this voice reads Latin script only"
                    )

    def _passage_clauses(self, spoken: Sequence[Spoken]) -> Iterator[_Clause]:
        """A run of words that stops short of its sentence's end is read as part of one."""
        for given, group in groupby(spoken, lambda word: bool(word.ipa)):
            if given:
                yield from map(self._given, group)
            else:
                text = _speakable(" ".join(word.text for word in group))
                yield from self._clauses(text, bool(SENTENCE_END.search(text[-4:])))

    def _given(self, word: Spoken) -> _Clause:
        phonemes = unicodedata.normalize("NFD", word.ipa or "").translate(IPA_SPELLINGS)
        phonemes = STRESS_BEFORE_ONSET.sub(r"\2\1", phonemes)
        if self._voice in ("en", "en-gb"):
            phonemes = phonemes.replace("\u00e6", "a")
        if unknown := [symbol for symbol in phonemes if symbol not in self._ids or symbol in "^$_"]:
            raise InvalidArgumentError(
                f"TEXT has the phoneme {unknown[0]!r}, which this voice lacks"
            )
        if len(phonemes) >= self._room:
            raise InvalidArgumentError(f"TEXT has a <phoneme> of over {self._room - 1} symbols")
        mark = next((character for character in word.text if character in MARKS), "")
        return _Clause(phonemes + mark, bool(SENTENCE_END.search(mark)))

    def _clauses(self, text: str, ends_sentence: bool) -> Iterator[_Clause]:
        """Cut the text, not the phonemes: espeak silently truncates a long clause."""
        clauses = []
        for phonemes, mark, last in espeak.clauses(text, self._voice):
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


def _with_rises(clauses: Sequence[_Clause]) -> Iterator[_Clause]:
    """A question's last clause decides its tune, unless that is only a name or a tag."""
    before = ""
    for clause in clauses:
        own = clause.phonemes.replace("\u02c8", "").replace("\u02cc", "").lstrip()
        asks_what = ASKS_WHAT.match(own) or (own.count(" ") < 2 and ASKS_WHAT.match(before))
        rises = own.endswith("?") and not asks_what
        yield replace(clause, phonemes=clause.phonemes[:-1] + RISE) if rises else clause
        before = "" if clause.ends_sentence else own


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
