"""An SSML document is parsed as it comes, and a structure is written as one."""

import re
from html import escape
from xml.parsers import expat

from affetto_client.text.structure import LINE, PARAGRAPH, Structure, Tag, entity_origin
from affetto_client.text.tracked import Tracked
from affetto_spec.errors import InvalidArgumentError

MAX_DEPTH = 32
MAX_TAG_BYTES = 20_000
_ROOT = re.compile(
    r"[\s\ufeff]*(?:<\?xml[^>]{0,200}>\s*)?(?:<!--(?s:.{0,600}?)-->\s*){0,4}"
    r"(?:<speak[\s/>]|<speak$|<!DOCTYPE speak)"
)
_PROLOGUE = re.compile(r"[\s\ufeff]*(?:<\?xml[^>]{0,200}>\s*)?(?:<[^>]{0,200})?")
_GAPS = {"p": PARAGRAPH, "s": LINE}


def is_ssml(text: str) -> bool:
    return bool(_ROOT.match(text))


def may_become_ssml(text: str) -> bool:
    return bool(_PROLOGUE.fullmatch(text))


def refusal(problem: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"TEXT is SSML in which {problem}")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise refusal(f"elements are nested over {MAX_DEPTH} deep")


class Parser:
    def __init__(self, offset: int = 0) -> None:
        self.closed = False
        self._expat = expat.ParserCreate("utf-8")
        self._expat.StartElementHandler, self._expat.EndElementHandler = self._start, self._end
        self._expat.CharacterDataHandler = self._characters
        self._expat.StartDoctypeDeclHandler = self._doctype
        self._texts, self._tags, self._names = list[Tracked](), list[Tag](), list[str]()
        self._xml, self._first_byte, self._byte, self._offset = b"", 0, 0, offset
        self._in_word = False

    def feed(self, text: str, final: bool) -> Structure:
        """Return what this text adds to the document."""
        if not (self._xml or self._byte):  # Nothing may come before an XML declaration.
            self._offset += len(text) - len(text := re.sub(r"\A[\s\ufeff]+", "", text))
        data = text.encode(errors="surrogatepass")
        self._xml, self._first_byte = self._xml[self._byte - self._first_byte :] + data, self._byte
        if len(self._xml) - len(data) > MAX_TAG_BYTES:
            raise refusal(f"a tag or a comment has over {MAX_TAG_BYTES} bytes")
        self._texts, self._tags = [], []
        try:
            self._expat.Parse(data, final)
        except expat.ExpatError as error:
            raise InvalidArgumentError(f"TEXT is SSML that is not well formed: {error}") from error
        return Structure(Tracked.join(self._texts), self._tags)

    def _position(self) -> int:
        """Expat counts bytes, where offsets count characters."""
        start, self._byte = self._byte - self._first_byte, self._expat.CurrentByteIndex
        self._offset += len(self._xml[start : self._byte - self._first_byte].decode())
        return self._offset

    def _doctype(self, *_: object) -> None:
        raise refusal("there is a DOCTYPE, which could define entities; remove it")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._gap(name)
        # A part opens again the elements that it starts inside, and must not repeat their gaps.
        self._names.append("lang" if name in _GAPS else name)
        check_depth(len(self._names) - 1)
        self._tags.append(Tag(self._position(), self._names[-1], attributes))

    def _end(self, name: str) -> None:
        self._gap(name)
        self._tags.append(Tag(self._position(), self._names.pop()))
        self.closed = not self._names

    def _gap(self, name: str) -> None:
        if name in _GAPS:
            self._texts.append(Tracked(_GAPS[name], [self._position()]))

    def _characters(self, data: str) -> None:
        start, at = self._position(), self._byte - self._first_byte
        if len(data) == 1 and (entity := re.match(rb"&#?\w+;", self._xml[at : at + 12])):
            start = entity_origin(range(start, start + entity.end()), not self._in_word)
        self._texts.append(Tracked(data.replace("\n", " "), range(start, start + len(data))))
        self._in_word = not data[-1].isspace()


def written(structure: Structure) -> Tracked:
    """Return a document that parses as this structure, whose tags must all be closed."""
    parts = []
    for piece in structure.pieces():
        if isinstance(piece, Tracked):
            parts.append(piece.sub("[&<>]", lambda match: escape(match[0])))
        else:
            pairs = (f' {key}="{escape(value)}"' for key, value in (piece.attributes or {}).items())
            tag = f"<{'/' * (piece.attributes is None)}{piece.name}{''.join(pairs)}>"
            parts.append(Tracked(tag, [piece.offset] * len(tag)))
    return Tracked.join(parts)
