"""SSML is parsed here. What a voice cannot honour is an error that names it."""

import re
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple
from xml.parsers import expat

from affetto_frontend.text import markup
from affetto_frontend.text.document import Document, Mark, Style
from affetto_frontend.text.ssml import say_as
from affetto_frontend.text.ssml.values import break_s, refusal, styled
from affetto_frontend.text.tracked import Tracked
from affetto_spec.errors import InvalidArgumentError

MAX_DEPTH, MAX_BREAKS_S = 32, 300.0
ATTRIBUTES = {
    "speak": {"version"},
    **{name: set() for name in ("p", "s", "lang")},
    "w": {"role"},
    "voice": {"name", "language"},
    "break": {"time", "strength"},
    "emphasis": {"level"},
    "mark": {"name"},
    "bookmark": {"mark"},
    "prosody": {"rate", "pitch", "volume", "emotion"},
    "emotion": {"name", "intensity"},
    "say-as": {"interpret-as", "format", "detail"},
    "sub": {"alias"},
    "phoneme": {"alphabet", "ph"},
}
LEAVES = ("say-as", "sub", "phoneme", "break")
_ROOT = re.compile(r"\s*(?:<\?xml[^>]{0,200}>\s*)?(?:<speak[\s/>]|<speak$|<!DOCTYPE speak)")
_LOOSE_TAG = re.compile(
    r"<(?:break|prosody|emphasis|say-as|phoneme|emotion|voice|lang|sub alias|mark name)[\s/>]"
)


class _Element(NamedTuple):
    name: str
    attributes: Mapping[str, str]
    style: Style
    first_part: int
    offset: int


class _MalformedError(InvalidArgumentError):
    """The text is not XML."""


def is_ssml(text: str) -> bool:
    return bool(_ROOT.match(text))


def parse(text: str, language: str) -> Document | None:
    """Return None for plain text. Tags with no `<speak>` count, if they are well formed."""
    if is_ssml(text):
        return _Parser(text, language, wrapped=False).parse()
    if _LOOSE_TAG.search(text):
        with suppress(_MalformedError):
            return _Parser(text, language, wrapped=True).parse()
    return None


class _Parser:
    def __init__(self, text: str, language: str, wrapped: bool) -> None:
        self._text, self._language, self._wrapped = text, language, wrapped
        self._expat = expat.ParserCreate("utf-8")
        self.document = Document([" "] * len(text), [Style()] * len(text))
        skipped, root = len(text) - len(text.lstrip()), "<speak>" * wrapped
        self._xml = (root + text[skipped:] + "</speak>" * wrapped).encode()
        sizes = (len(character.encode()) for character in text[skipped:])
        self._offsets = {
            at: i for i, at in enumerate(accumulate(sizes, initial=len(root)), skipped)
        }
        self._open: list[_Element] = []
        self._expat.StartElementHandler, self._expat.EndElementHandler = self._start, self._end
        self._expat.CharacterDataHandler = self._characters
        self._expat.StartDoctypeDeclHandler = self._doctype

    def parse(self) -> Document:
        try:
            self._expat.Parse(self._xml, True)
        except expat.ExpatError as error:
            raise _MalformedError(f"TEXT is SSML that is not well formed: {error}") from error
        if sum(part for part in self.document.parts if isinstance(part, float)) > MAX_BREAKS_S:
            raise refusal(f"the breaks add up to over {MAX_BREAKS_S:g} s")
        return self.document

    @property
    def _at(self) -> int:
        return min(self._offsets.get(self._expat.CurrentByteIndex, 0), len(self._text) - 1)

    def _doctype(self, *_: object) -> None:
        raise refusal("there is a DOCTYPE, which could define entities; remove it")

    def _start(self, name: str, attributes: Mapping[str, str]) -> None:
        self._check(name, attributes)
        style = styled(self._open[-1].style if self._open else Style(), name, attributes)
        self.document.styles[self._at] = style
        if name == "break":
            self.document.parts.append(break_s(attributes))
        elif name.endswith(":silence") and "value" in attributes:
            self.document.parts.append(break_s({"time": attributes["value"]}))
        elif name in ("mark", "bookmark"):
            if not (label := attributes.get("name") or attributes.get("mark")):
                raise refusal(f"<{name}> has no name")
            self.document.marks.append(Mark(label, self._at))
        self._end_sentence(name)
        self._open.append(_Element(name, attributes, style, len(self.document.parts), self._at))

    def _check(self, name: str, attributes: Mapping[str, str]) -> None:
        """A name with a prefix is another vendor's, and is passed over unless it is known."""
        if ":" not in name and name not in ATTRIBUTES:
            kind = _MalformedError if self._wrapped else InvalidArgumentError
            raise kind(str(refusal(f"<{name[:40]}> is not one of {', '.join(ATTRIBUTES)}")))
        own = {key for key in attributes if ":" not in key and key != "xmlns"}
        if extra := own - ATTRIBUTES.get(name, own):
            raise refusal(f"<{name}> cannot honour {min(extra)[:40]}")
        language = attributes.get("xml:lang") or attributes.get("language") or self._language
        if re.split("[-_]", language)[0].lower() != self._language:
            raise refusal(
                f"the language is {reprlib.repr(language)}, but this voice speaks {self._language}"
            )
        if len(self._open) >= MAX_DEPTH:
            raise refusal(f"elements are nested over {MAX_DEPTH} deep")
        if self._open and self._open[-1].name in LEAVES:
            raise refusal(f"<{self._open[-1].name}> holds another element")

    def _characters(self, data: str) -> None:
        start, document = self._at, self.document
        entity = re.compile(r"&#?\w+;").match(self._text, start) if len(data) == 1 else None
        span = range(start, entity.end() if entity else start + len(data))
        document.styles[span.start : span.stop] = [self._open[-1].style] * len(span)
        if data.strip():
            document.written[span.start : span.stop] = self._text[span.start : span.stop]
        text = Tracked(data, span[: len(data)]).rewritten(markup.CHARACTERS)
        document.parts.append(text.sub(r"\*\*|`", "") if self._wrapped else text.sub("\n", " "))

    def _end(self, name: str) -> None:
        _, attributes, _, first, at = self._open.pop()
        parts = self.document.parts
        if name in LEAVES and name != "break":
            inner = Tracked.join(part for part in parts[first:] if isinstance(part, Tracked))
            said = self._said(name, attributes, inner.text.strip())
            parts[first:] = [Tracked.standing_for(said, inner.origins or [at])]
        self._end_sentence(name)

    def _end_sentence(self, name: str) -> None:
        if name in ("p", "s") and self.document.parts:
            self.document.parts.append(Tracked("\n", [self._at]))

    def _said(self, name: str, attributes: Mapping[str, str], text: str) -> str:
        needed = {"sub": "alias", "phoneme": "ph", "say-as": "interpret-as"}[name]
        if not (value := attributes.get(needed, "").strip()):
            raise refusal(f"<{name}> has no {needed}")
        if name == "sub":
            return markup.plain_characters(value)
        if name == "phoneme":
            if attributes.get("alphabet", "ipa") != "ipa":
                raise refusal("<phoneme> has an alphabet other than ipa")
            return " " + self.document.placeholder(text, f"/{value.strip('/')}/")
        if value not in say_as.READERS:
            kinds = ", ".join(say_as.READERS)
            raise refusal(f"interpret-as is {reprlib.repr(value)}, not one of {kinds}")
        if not (said := say_as.READERS[value](text, attributes.get("format"))):
            raise refusal(f"{reprlib.repr(text)} cannot be read as {value}")
        return said
