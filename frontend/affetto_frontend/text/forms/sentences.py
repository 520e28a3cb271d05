"""Where sentences end."""

import re
from collections.abc import Iterator

from affetto_client.text.sentences import numbers_an_item
from affetto_frontend.text.forms.context import LETTER, REACH
from affetto_frontend.text.forms.words import Abbreviations

_CANDIDATE = re.compile(r"(?<![.!?])([.!?]{1,20})(?:[\"')\]]{1,6}| \"(?= |$))?(?=\s)")
_WORD_BEFORE = re.compile(rf"{LETTER}*$")
_NEXT = re.compile(r"[\s\"'(\[\u2014\u2013-]{1,12}([¿¡]|\w+)")
LONGEST_UNKNOWN_ABBREVIATION = 4


def sentence_ends(text: str, known: Abbreviations, small_words: frozenset[str]) -> Iterator[int]:
    """Yield the offset after each sentence that more text follows."""
    never, maybe = set[int](), set[int]()
    for short in re.finditer(known.pattern, text):
        never.update(range(short.start(), short.end() - bool(short["other"])))
        maybe.add(short.end() - 1)
    for match in _CANDIDATE.finditer(text):
        at, following = match.start(), _NEXT.match(text, match.end())
        item = numbers_an_item(text, at) and never.isdisjoint(range(at - 6, at))
        if not following or at in never or item:
            continue
        after = following[1]
        opens = after[0].isupper() or after in "¿¡"
        word = _WORD_BEFORE.findall(text[max(at - REACH, 0) : at])[0]
        if match[0] != ".":
            goes_on = after[0].islower()  # As in `"¿Vienes?" preguntó`.
        elif len(word) == 1 and word.isupper() and at not in maybe:
            goes_on = not opens or (after[0].isalpha() and after.lower() not in small_words)
        else:
            goes_on = not opens and (at in maybe or 0 < len(word) <= LONGEST_UNKNOWN_ABBREVIATION)
        if not goes_on:
            yield match.end()
