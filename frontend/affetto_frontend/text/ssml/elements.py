"""A structure becomes a document. An element that a voice cannot honour is an error naming it."""

import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from affetto_client.text.ssml import check_depth, refusal
from affetto_client.text.structure import CODE, FORMULA, LEAVES, MANNER, Structure, Tag, nested
from affetto_client.text.tracked import Tracked
from affetto_frontend.text.characters import plain, plain_characters
from affetto_frontend.text.document import Document, Mark, Style
from affetto_frontend.text.languages.casting import Cast, Role, language_in
from affetto_frontend.text.languages.rules import Rules, rules_of
from affetto_frontend.text.ssml import say_as
from affetto_frontend.text.ssml.values import break_s, styled
from affetto_spec.languages import code_of

MAX_BREAKS_S = 300.0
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
_PARTS_WORDS = "break", "voice", "emotion"
"""The text on the two sides of one of these is not one word, even with no space."""


class _Element(NamedTuple):
    tag: Tag
    style: Style
    first_part: int


def build(structure: Structure, characters: int, cast: Cast, role: Role) -> Document:
    """The structure came from a text of this many characters."""
    builder, opened = _Builder(characters, cast, role), list[Tag]()
    tags = list(nested(structure.tags, opened))
    for piece in Structure(structure.text, tags).pieces():
        if isinstance(piece, Tracked):
            builder.add(piece)
        elif piece.attributes is None:
            builder.end()
        else:
            builder.start(piece, piece.attributes)
    if sum(part for part in builder.document.parts if isinstance(part, float)) > MAX_BREAKS_S:
        raise refusal(f"the breaks add up to over {MAX_BREAKS_S:g} s")
    return builder.document


class _Builder:
    def __init__(self, characters: int, cast: Cast, role: Role) -> None:
        self._cast, self._role, self._outermost = cast, role, Style(language=role.language)
        self.document = Document([self._outermost] * characters)
        self._open = list[_Element]()

    def add(self, text: Tracked) -> None:
        if self._open:
            start, stop = text.origins[0], text.origins[-1] + 1
            self.document.styles[start:stop] = [self._open[-1].style] * (stop - start)
        self.document.written.append(text)
        self.document.parts.append(plain(text))

    def start(self, tag: Tag, attributes: Mapping[str, str]) -> None:
        document, at, name = self.document, tag.offset, tag.name
        self._check(name, attributes)
        style = styled(self._open[-1].style if self._open else self._outermost, name, attributes)
        style = self._in_role(
            style, name == "voice" and "name" in attributes, language_in(attributes)
        )
        if (
            name in _PARTS_WORDS
            and document.written
            and document.written[-1].text[-1] not in '"\u201c('
        ):
            self.add(Tracked(" ", [at]))
        document.styles[at] = style
        if name == "break":
            document.parts.append(break_s(attributes))
        elif name.endswith(":silence") and "value" in attributes:
            document.parts.append(break_s({"time": attributes["value"]}))
        elif name == MANNER:
            document.manners.append(Mark(attributes.get("name", ""), at))
        elif name in ("mark", "bookmark"):
            if not (label := attributes.get("name") or attributes.get("mark")):
                raise refusal(f"<{name}> has no name")
            document.marks.append(Mark(label, at))
        self._open.append(_Element(tag, style, len(document.parts)))

    def _in_role(self, style: Style, voiced: bool, tag: str | None) -> Style:
        """A voice brings its language, and a language that the voice lacks brings another voice."""
        if voiced and style.voice is not None and style.voice in self._cast.languages:
            voice, language = self._cast.checked(style.voice, tag)
        elif tag is None or code_of(tag) == style.language:
            return style
        elif code_of(tag) == self._role.language:
            voice, language = self._role
        else:
            voice, language = self._cast.in_language(tag, style.voice or self._role.voice)
        return replace(style, voice=style.voice if voiced else voice, language=language)

    def _check(self, name: str, attributes: Mapping[str, str]) -> None:
        """A name with a prefix is another vendor's, and is passed over unless it is known."""
        if ":" not in name and name not in ATTRIBUTES:
            raise refusal(f"<{name[:40]}> is not one of {', '.join(ATTRIBUTES)}")
        own = {key for key in attributes if ":" not in key and key != "xmlns"}
        if extra := own - ATTRIBUTES.get(name, own):
            raise refusal(f"<{name}> cannot honour {min(extra)[:40]}")
        check_depth(len(self._open))
        if self._open and (outer := self._open[-1].tag.name) in (*LEAVES, "break"):
            raise refusal(f"<{outer}> holds another element")

    def end(self) -> None:
        (at, name, attributes), style, first = self._open.pop()
        if name in LEAVES:
            parts = self.document.parts
            inner = Tracked.join(part for part in parts[first:] if isinstance(part, Tracked))
            rules = rules_of(style.language or self._role.language)
            said = self._said(name, attributes or {}, " ".join(inner.text.split()), rules)
            parts[first:] = [Tracked.standing_for(said, inner.origins or [at])]

    def _said(self, name: str, attributes: Mapping[str, str], text: str, rules: Rules) -> str:
        if name == CODE:
            return rules.language.code_notice
        if name == FORMULA:
            return rules.formula(text)
        needed = {"sub": "alias", "phoneme": "ph", "say-as": "interpret-as"}[name]
        if not (value := attributes.get(needed, "").strip()):
            raise refusal(f"<{name}> has no {needed}")
        if name == "sub":
            return plain_characters(value)
        if name == "phoneme":
            if attributes.get("alphabet", "ipa") != "ipa":
                raise refusal("<phoneme> has an alphabet other than ipa")
            return " " + self.document.placeholder(text, f"/{value.strip('/')}/")
        if value not in say_as.READERS:
            kinds = ", ".join(say_as.READERS)
            raise refusal(f"interpret-as is {reprlib.repr(value)}, not one of {kinds}")
        if rules.say_as is None:
            raise refusal(f"say-as cannot be honoured in the language {rules.language.code}")
        if not (said := say_as.READERS[value](rules.say_as, text, attributes.get("format"))):
            raise refusal(f"{reprlib.repr(text)} cannot be read as {value}")
        return said
