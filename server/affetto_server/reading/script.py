"""A request's text as passages of spoken words, each tied to the word that the caller wrote."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from affetto_server.reading import english, markup, ssml
from affetto_server.reading.ssml import Style
from affetto_server.reading.tracked import Tracked
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_TEXT_CHARACTERS

_IPA_MARK = f"[{chr(ssml.FIRST_IPA_MARK)}-\U000ffffd]"


@dataclass(frozen=True)
class Spoken:
    text: str
    """A word with its punctuation; after `ipa`, only the punctuation."""
    word: int
    style: Style = field(default_factory=Style)
    ipa: str | None = None


@dataclass
class Passage:
    """What is read in one breath and one emotion, unless its own punctuation divides it."""

    spoken: list[Spoken]
    pause_s: float | None = None
    """After it; None leaves that to its punctuation."""


@dataclass(frozen=True)
class Script:
    text: str
    words: list[tuple[int, int]]
    """Where each run of the caller's text between spaces or tags starts and ends."""
    passages: list[Passage]
    lead_s: float


def read_script(text: str, in_english: bool) -> Script:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InvalidArgumentError(
            f"TEXT has {len(text)} characters; the limit is {MAX_TEXT_CHARACTERS}"
        )
    text = text.replace("\ufeff", " ")  # Not removed, since offsets count it.
    document = ssml.parse(text) if ssml.is_ssml(text) else _plain(text)
    words = [match.span() for match in re.finditer(r"\S+", "".join(document.written))]
    words = words or [(0, len(text))]
    starts, passages = [start for start, _ in words], [Passage([])]
    for is_text, parts in groupby(document.parts, lambda part: isinstance(part, Tracked)):
        if not is_text:
            pause_s = sum(part for part in parts if isinstance(part, float))
            passages[-1].pause_s = (passages[-1].pause_s or 0) + pause_s
            continue
        said = Tracked.join(part for part in parts if isinstance(part, Tracked))
        said = markup.unshouted(english.read_aloud(said)) if in_english else said
        spoken = list(_spoken(said, document, starts))
        for _, group in groupby(spoken, lambda word: word.style.emotion):
            passage = Passage(list(group))
            # Punctuation alone, as after a break, has nothing to say.
            if len(passages) == 1 or any(map(_sounds, passage.spoken)):
                passages.append(passage)
    return Script(text, words, passages[1:], passages[0].pause_s or 0.0)


def _sounds(word: Spoken) -> bool:
    return bool(word.ipa) or any(unicodedata.category(c)[0] not in "PZC" for c in word.text)


def _plain(text: str) -> ssml.Document:
    written = Tracked(text, range(len(text))).rewritten(markup.CHARACTERS)
    stripped = written.rewritten(markup.MARKDOWN)
    # Where markup or emoji is all that there is, it is what was meant.
    said = stripped if any(map(str.isalnum, stripped.text)) else written
    return ssml.Document(list(text), [Style()] * len(text), [said])


def _spoken(said: Tracked, document: ssml.Document, starts: list[int]) -> Iterator[Spoken]:
    for match in re.finditer(
        rf"({_IPA_MARK})([^\w\s]{{0,4}}(?!\S))?|\S+?(?=\s|$|{_IPA_MARK})", said.text
    ):
        letters = (at for at in range(*match.span()) if said.text[at].isalnum())
        origin = said.origins[next(letters, match.start())]
        word, style = max(bisect_right(starts, origin) - 1, 0), document.styles[origin]
        if match[1]:
            ipa = document.pronunciations[ord(match[1]) - ssml.FIRST_IPA_MARK]
            yield Spoken(match[2] or "", word, style, ipa)
        else:
            yield Spoken(match[0], word, style)
