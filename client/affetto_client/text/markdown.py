"""Plain text and Markdown become a structure, by the CommonMark parser pulldown-cmark.

What the parser passes over is kept too if it has letters or digits, so only markup is left out.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple

import pyromark

from affetto_client.text import layout, markers
from affetto_client.text.structure import (
    GAPS,
    LINE,
    OBJECT,
    PARAGRAPH,
    SCENE,
    Structure,
    entity_origin,
)
from affetto_client.text.tracked import Tracked

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_TASKLISTS
_BLOCKS = "Paragraph", "Heading", "Item", "TableHead", "TableRow", "CodeBlock"
_ORDINARY = re.compile(
    r"[A-Za-z\"'](?:[A-Za-z\d.,;:!?'\"%/ \u00c0-\u024f\u2013\u2014\u2018-\u201d-]|\$(?=\d))*"
)
"""Most requests are one line with nothing in it that could be markup."""
_COLOUR = r"\x1b\[[\d;?]{0,30}(?:[A-Za-z]|\Z)"
_NOT_TEXT = f"[\x00-\x08\x0e-\x1f\ud800-\udfff\ufeff\ufffe\uffff{OBJECT}]"


class Parsed(NamedTuple):
    structure: Structure
    awaited: re.Pattern[str] | None
    """Unfinished text ended inside a block, which this would close."""
    signs: int = 0
    """The time that parsing takes grows with this count."""


def parse(text: str, offset: int = 0, final: bool = True) -> Parsed:
    """Of text that is not final, return only as much as nothing later can change."""
    source = Tracked(text, range(offset, offset + len(text)))
    if _ORDINARY.fullmatch(text):
        return Parsed(Structure(source, []), None)
    source = source.rewritten(
        [
            (f"\r\n?|[\x0b\x0c\x85{LINE}]", "\n"),
            (PARAGRAPH, "\n\n"),
            (_COLOUR, ""),
            (_NOT_TEXT, " "),
        ]
    )
    settled = markers.settle(source, final)
    source = Tracked.join(settled.parts)
    if not final:  # Until it has a letter, a line might be an ornament or an underline.
        last = source.text.rfind("\n") + 1
        source = source if re.search(r"[^\W\d_]", source.text[last:]) else source[:last]
    said = layout.tidied(_Walk(layout.prepared(source)).text())
    if settled.verbatim:
        said = _restored(said, settled.verbatim)
    signs = settled.markers + len(re.findall(r"[^\w ]", source.text))
    return Parsed(Structure(said, settled.tags), settled.awaited, signs)


def _restored(text: Tracked, verbatim: dict[int, Tracked]) -> Tracked:
    parts, done = list[Tracked](), 0
    for match in re.finditer(OBJECT, text.text):
        if original := verbatim.get(text.origins[match.start()]):
            parts += text[done : match.start()], original
            done = match.end()
    return Tracked.join([*parts, text[done:]])


@lru_cache(4096)
def _stand_in(character: str) -> str:
    """The parser counts bytes, so it is given ASCII of the same class for each character."""
    return "%" if character in GAPS or unicodedata.category(character)[0] in "PS" else "x"


def _kind(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


class _Walk:
    def __init__(self, source: Tracked) -> None:
        self._source, self._parts = source, list[Tracked]()
        self._done = self._last_word = 0
        self._after_heading = False

    def text(self) -> Tracked:
        text = self._source.text
        shadow = re.sub(r"[^\x00-\x7f]", lambda match: _stand_in(match[0]), text)
        for event, span in pyromark.events_with_range(shadow, options=_OPTIONS):
            (kind, value), start, end = _kind(event), span["start"], span["end"]
            if kind == "Start":
                self._start(_kind(value)[0], start)
            elif kind == "Rule":
                self._pass_over(start)
                self._insert(SCENE, start)
            elif kind == "End":
                self._end(_kind(value)[0], end)
            else:
                self._pass_over(start)
                self._leaf(kind, start, end, literal=value == shadow[start:end], value=value)
                self._done = self._last_word = max(end, self._done)
        self._pass_over(len(text))
        if text.endswith("\n\n"):
            self._insert(PARAGRAPH, len(text) - 1)
        return Tracked.join(self._parts)

    def _insert(self, new: str, at: int) -> None:
        self._parts.append(Tracked(new, [self._source.origins[at]] * len(new)))

    def _start(self, name: str, at: int) -> None:
        text = self._source.text
        if name == "TableCell" and text[self._last_word : at].strip(" *_`") == "|":
            self._insert(" | ", at - 1)
        elif name in _BLOCKS and (line_end := text.rfind("\n", self._last_word, at)) >= 0:
            blank_line = re.search(r"\n[> ]*\n", text[self._last_word : at])
            apart = blank_line or name == "Heading" or self._after_heading
            self._pass_over(line_end)
            self._insert(PARAGRAPH if apart else LINE, line_end)
            self._after_heading, self._last_word = False, line_end + 1

    def _end(self, name: str, at: int) -> None:
        if name in ("Link", "Image"):
            self._done = self._last_word = at
        self._after_heading |= name == "Heading"

    def _leaf(self, kind: str, start: int, end: int, literal: bool, value: Any) -> None:
        written = self._source[start:end]
        if kind in ("SoftBreak", "HardBreak"):
            self._insert("\n", end - 1)
        elif kind == "Text" and not literal and re.fullmatch(r"&#?\w+;", written.text):
            starts_word = not self._source.text[start - 1 : start].strip()
            plain = re.sub(rf"{_NOT_TEXT}|\s", " ", value)
            self._insert(plain, entity_origin(range(start, end), starts_word))
        elif kind != "TaskListMarker":
            self._parts.append(written.sub("`", ""))

    def _pass_over(self, end: int) -> None:
        """Keep the words that had no event: an item's number, or a cell too many."""
        for word in re.compile(r"[^\s|*_>]+").finditer(self._source.text, self._done, end):
            if re.search(rf"[^\W_]|[{OBJECT}]", word[0]):
                self._insert(" ", word.start())
                self._parts.append(self._source[word.start() : word.end()])
                self._insert(" ", word.end() - 1)
        self._done = max(end, self._done)
