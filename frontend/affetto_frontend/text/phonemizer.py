"""Phrases become phoneme ids, in segments that fit the encoder."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from affetto_frontend.text import pronunciation
from affetto_frontend.text.document import Phrase, Segment, Spoken
from affetto_frontend.text.symbols import BLANK, END, MARKS, RISE, START, Alphabet
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.languages import language_of
from affetto_spec.limits import CLAUSE_PAUSE_S, MAX_TEXT_PHONEMES, SENTENCE_PAUSE_S

SENTENCE_END = re.compile(r"[.!?][\"')\]]*$")
CHARACTERS_PER_PHONEME = 1.3
"""A run of words with no punctuation is cut before espeak-ng sees it, if it is surely too long."""


class _Clause(NamedTuple):
    phonemes: str
    ends_sentence: bool


def too_many_phonemes() -> InvalidArgumentError:
    return InvalidArgumentError(
        f"TEXT reads as more than the limit of {MAX_TEXT_PHONEMES} phonemes "
        "(numbers and symbols expand); send it in parts"
    )


class Phonemizer:
    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet, self._ids = alphabet, alphabet.phoneme_ids
        silent = f" {BLANK}{START}{END}{MARKS}"
        self._silent = {token for symbol in silent for token in self._ids.get(symbol, ())}
        tokens_per_phoneme = max(map(len, self._ids.values())) + len(self._ids[BLANK])
        self._room = (alphabet.max_tokens - len(self._encode(""))) // tokens_per_phoneme

    def segments(self, text: str) -> list[Segment]:
        """Read a transcript as it is, with none of its written forms expanded."""
        if segments := self.read([Phrase([Spoken(word, 0) for word in text.split()])], False):
            return segments
        raise InvalidArgumentError("TEXT has no words that this voice can speak")

    def phonemes(self, phrase: Phrase) -> str:
        return " ".join(clause.phonemes for clause in self._clauses(phrase.spoken))

    def read(self, phrases: Sequence[Phrase], locate: bool) -> list[Segment]:
        """Without `locate`, every token is put down to its phrase's first word."""
        segments: list[Segment] = []
        phonemes = 0
        for phrase in phrases:
            clauses = []
            for clause in self._clauses(phrase.spoken):
                clauses.append(clause)
                if (phonemes := phonemes + len(clause.phonemes)) > MAX_TEXT_PHONEMES:
                    raise too_many_phonemes()
            if RISE in self._ids:
                clauses = list(self._with_rises(clauses, phrase.spoken))
            own = list(self._pack(clauses, phrase.spoken[0])) if clauses else []
            segments += self._locate(own, phrase.spoken) if locate and own else own
            if segments and (phrase.pause_s is not None or phrase is phrases[-1]):
                kept_s = 0.0 if own or phrase.pause_s is None else segments[-1].pause_s
                segments[-1] = replace(segments[-1], pause_s=kept_s + (phrase.pause_s or 0.0))
        return segments

    def _clauses(self, words: Sequence[Spoken]) -> Iterator[_Clause]:
        """Cut the words, not the phonemes, so that each piece is read as espeak-ng would end it."""
        runs = re.split(r"[.,;:!?] ", " ".join(word.text for word in words))
        if len(words) == 1 or max(map(len, runs)) < CHARACTERS_PER_PHONEME * self._room:
            read = pronunciation.clauses(words, self._alphabet.in_language(words[0].style.language))
            found = [_Clause(c.phonemes + c.mark, c.ends_sentence) for c in read]
            if len(words) == 1:
                found = [piece for clause in found for piece in self._cut_to_fit(clause)]
            if all(len(clause.phonemes) <= self._room for clause in found):
                yield from found[:-1]
                for last in found[-1:]:
                    yield _Clause(last.phonemes, bool(SENTENCE_END.search(words[-1].text)))
                return
        cut = _best_cut(words)
        yield from self._clauses(words[:cut])
        yield from self._clauses(words[cut:])

    def _cut_to_fit(self, clause: _Clause) -> Iterator[_Clause]:
        for at in range(0, len(clause.phonemes), self._room):
            yield _Clause(clause.phonemes[at : at + self._room], False)

    def _with_rises(self, clauses: Sequence[_Clause], words: Sequence[Spoken]) -> Iterator[_Clause]:
        language = language_of(words[0].style.language or self._alphabet.language)
        rises = language.rises(" ".join(word.text for word in words))
        for clause in clauses:
            if clause.phonemes.endswith("?") and next(rises, True):
                clause = clause._replace(phonemes=clause.phonemes[:-1] + RISE)
            yield clause

    def _pack(self, clauses: Sequence[_Clause], word: Spoken) -> Iterator[Segment]:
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

        espeak-ng joins and expands words as it reads, and reports no positions. So each word is
        also read alone, and the two readings are aligned.
        """
        alone: list[int] = []
        words: list[Spoken] = []
        for word in spoken:
            ids = self._encode("".join(f"{c.phonemes} " for c in self._clauses([word])))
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

    def _encode(self, phonemes: str) -> list[int]:
        known = [START, *(phoneme for phoneme in phonemes if phoneme in self._ids)]
        spaced = [i for phoneme in known for i in (*self._ids[phoneme], *self._ids[BLANK])]
        return [*spaced, *self._ids[END]]


def _best_cut(words: Sequence[Spoken]) -> int:
    """Choose the strongest kind of boundary, and of those the nearest to the middle."""

    def strength(cut: int) -> tuple[bool, bool, int]:
        before = words[cut - 1].text
        ends = bool(SENTENCE_END.search(before))
        return ends, before.endswith((",", ";", ":")), -abs(2 * cut - len(words))

    margin = len(words) // 8  # Even halves keep the work near linear.
    return max(range(1 + margin, len(words) - margin), key=strength)
