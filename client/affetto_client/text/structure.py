"""Markdown, HTML and SSML all become this: the words, the gaps between them, and SSML's tags."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from affetto_client.text.tracked import Tracked
from affetto_spec.errors import InvalidArgumentError

LINE, PARAGRAPH, SCENE = "\u2028", "\u2029", "\x85"
GAPS = LINE + PARAGRAPH + SCENE
"""Each of these characters ends a sentence. They count as white space, and XML can hold them."""
PAUSES_S = {PARAGRAPH: 0.5, SCENE: 1.5}
"""After a mere line, the pause is left to its punctuation."""

CODE, FORMULA, MANNER = "affetto:code", "affetto:formula", "affetto:manner"
"""These elements hold a block of code, LaTeX, and a cue such as `[sadly]`."""
LEAVES = "say-as", "sub", "phoneme", CODE, FORMULA
"""The text inside one of these is read as a whole."""
OBJECT = "\ufffc"
"""This takes the place of something that is not text."""


class Tag(NamedTuple):
    offset: int
    name: str
    attributes: Mapping[str, str] | None = None
    """A tag that closes its element has None."""


class Structure(NamedTuple):
    text: Tracked
    tags: list[Tag]

    def pieces(self) -> Iterator[Tracked | Tag]:
        """Yield the text and the tags in the order in which they were written."""
        done = 0
        for tag in self.tags:
            if (at := bisect_left(self.text.origins, tag.offset)) > done:
                yield self.text[done:at]
                done = at
            yield tag
        if done < len(self.text.text):
            yield self.text[done:]


def pause_s(gaps: str) -> float | None:
    return max((PAUSES_S[gap] for gap in PAUSES_S if gap in gaps), default=None)


def nested(tags: Iterable[Tag], opened: list[Tag]) -> Iterator[Tag]:
    """Close inner elements with their outer one, and pass over a tag that closes nothing.

    `opened` holds the elements that are open, before the tags and after them.
    """
    for tag in tags:
        if tag.attributes is not None:
            opened.append(tag)
            yield tag
        elif any(tag.name == other.name for other in opened):
            while (name := opened.pop().name) != tag.name:
                yield Tag(tag.offset, name)
            yield tag


def entity_origin(span: range, starts_word: bool) -> int:
    """An entity's character takes the end of `span` that keeps all of it inside its word."""
    return span[0 if starts_word else -1]


def nothing_to_say(text: str) -> InvalidArgumentError:
    if not text.strip():
        return InvalidArgumentError("TEXT is empty")
    if all(unicodedata.category(character)[0] in "PZC" for character in text):
        return InvalidArgumentError("TEXT is only punctuation; it needs at least one word")
    return InvalidArgumentError("TEXT is empty but for markup, or symbols that have no sound")
