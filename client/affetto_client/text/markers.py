"""Markers that could hide words are settled before the Markdown parser sees them.

CommonMark lets a fence, a comment or a tag that never closes take all the text after it. Here each
is either plainly markup, and taken out, or made harmless. A marker is judged by a bounded stretch
of text, so a stream that waits for that much is read as the whole text would be.
"""

import re
from dataclasses import dataclass, field

from affetto_client.text import code, cues, tags
from affetto_client.text.structure import CODE, FORMULA, LEAVES, OBJECT, SCENE, Tag
from affetto_client.text.tracked import Tracked

MAX_THOUGHT_CHARACTERS = 200_000
MAX_CODE_CHARACTERS = 20_000
MAX_COMMENT_CHARACTERS = 1000
MAX_LEAF_CHARACTERS = 600
MAX_CLOSER_CHARACTERS = 12

_MARKER = re.compile(r"[`<\[\]*(\\$\u3010]|~~~")
_WRAP = r"\n(?! *\n)"
_UNFINISHED = re.compile(
    rf"(?:{tags.UNFINISHED_TAG}|</?{tags.NAME}> ?[a-z]{{0,8}}|`+[^`\n]{{0,200}}`*"
    rf"|\[(?:[^\n\[\]]|{_WRAP}){{0,300}}(?:\].?)?|\](?:\([^)\n]{{0,800}})?"
    r"|\[[^\]\n]{1,80}\]:[^\n]{0,800}|\u3010[^\u3011\n]{0,60}"
    r"|[*(][\w ,'.:=-]{0,61}(?:[*)].?)?|\*[\d$][^*\n]{0,300}|[*(][-*() ]{0,30}"
    rf"|\$\$?|\$\$(?:[^\n$]|{_WRAP}){{0,600}}\$?|\$[^\s\d$][^$\n]{{0,200}}|\\"
    r"|\\[\[(](?:(?!\\[\])]|\n *\n)[\s\S]){0,600})\Z"
)
_FENCE = re.compile(r"(`{3,}|~{3,})[ \t]*+([^`\n]{0,100}+)(?=\n|\Z)")
_CODE_SPAN = re.compile(r"(`{1,3}+)[^`\n]{1,200}\1(?!`)")
_APOSTROPHE = re.compile(r"(?<=[^\W\d])`(?:[stdm]|ll|re|ve)\b")
_DECLARATION = re.compile(r"(?i:<!DOCTYPE)[^<>]{0,200}>|<\?xml[^<>]{0,200}>")
_AUTOLINK = re.compile(r"<(?:(?:https?|mailto):[^<>\s]{1,600}|[\w.+-]{1,64}@[A-Za-z\d.-]{1,200})>")
_TARGET = re.compile(
    r"\]\((?=[^\s()]{0,100}?(?:[/#]|[.:]\w))(?:[^()\s]|\([^()\s]{0,80}\)){1,800}"
    r"(?: \"[^\"\n]{0,200}\")?\)"
)
_DEFINITION = re.compile(r"(?m)^\[[^\]\n]{1,80}\]: *<?(?:https?:/|\.?)/\S+(?: \"[^\"\n]*\")? *$")
_NOTE = re.compile(
    r"\[\^\w{1,20}\]:?|\[citation needed\]|\u3010[\d:]{1,9}\u2020[^\u3011\n]{0,60}\u3011"
)
_CITATION = re.compile(r"\[[1-9]\d{0,2}(?:[,\u2013-] ?\d{1,3}){0,8}\](?!\()")
_NAMES_A_NUMBER = re.compile(
    r"(?i)(?:\A|\n|[=:]|\][-\u2013]|\b(?:press|dial|enter|type|select|choose|option|see|is|are|in"
    r"|to|or|and|of|by|at|on|from|as|than|page|paragraph|reference|returns?|\w)) ?\Z"
)
_MASK = re.compile(
    r"(?=\(?(?:\*{4}|\*{2,3}[-) ]{1,2}[*\d]))\(?\*{1,20}+(?:[-) ]{1,2}\*{1,20}+){0,4}[- ]?\d+"
)
_BLEEP = re.compile(r"(?i)(?:(?<=(?<![\w*])[fsbdc])|(?<=(?<![\w*])sh))(?:\*{3,6}|\*\*(?=[a-z]))")
_THOUGHTS, _PROGRAMS = ("think", "thinking", "reasoning"), ("script", "style")


@dataclass
class Settled:
    parts: list[Tracked] = field(default_factory=list)
    """Together, these are Markdown that holds no HTML and no block of code."""
    tags: list[Tag] = field(default_factory=list)
    verbatim: dict[int, Tracked] = field(default_factory=dict)
    """This is what each `OBJECT` stands for, by its origin."""
    awaited: re.Pattern[str] | None = None
    """The text ended inside a block, which this would close."""
    markers: int = 0


class _UnsettledError(Exception):
    """More text must come before this marker can be judged."""


def settle(source: Tracked, final: bool) -> Settled:
    """Unless the text is final, stop at the first marker whose meaning could still change."""
    return _Scanner(source, final).scan()


class _Scanner:
    """Each method takes a marker's place, and returns where to go on from."""

    def __init__(self, source: Tracked, final: bool) -> None:
        self._source, self._text, self._final = source, source.text, final
        self._settled, self._done = Settled(), 0

    def scan(self) -> Settled:
        at, end = 0, len(self._text)
        while marker := _MARKER.search(self._text, at):
            self._settled.markers += 1
            try:
                at = self._marker(marker.start())
            except _UnsettledError:
                end = marker.start()
                break
        self._settled.parts.append(self._source[self._done : end])
        return self._settled

    def _marker(self, at: int) -> int:
        text, sign = self._text, self._text[at]
        if sign in "`~" and (end := self._fence(at)):
            return end
        self._wait_if(_UNFINISHED, at)
        if (cue := cues.CUE.match(text, at)) and (element := cues.performed(cue)):
            return self._element(at, cue.end(), *element, " ")
        if sign in "$\\" and (end := self._formula(at)):
            return end
        if sign in "*(" and (mask := _MASK.match(text, at)) and text[mask.end() :][:1] != "*":
            return self._keep_verbatim(at, mask.end())
        if sign == "*" and (bleep := _BLEEP.match(text, at)):
            return self._keep_verbatim(at, bleep.end())
        if sign == "*" and re.fullmatch(r"[^\W_]\*[\w(]|\)\*[\w(]", text[at - 1 : at + 2]):
            return self._keep_verbatim(at, at + 1)  # As in 2*3*4.
        match sign:
            case "`":
                return self._backticks(at)
            case "<":
                return self._angle(at)
            case "[" | "\u3010":
                return self._note(at)
            case "]" if target := _TARGET.match(text, at):
                return target.end()
            case "]" if text[at + 1 : at + 2] in ("(", ":"):  # As in "[Alice]: Hello".
                return self._escape(at + 1)
        return at + (2 if sign == "\\" else 1)

    def _wait_if(self, unfinished: re.Pattern[str], at: int) -> None:
        if not self._final and unfinished.match(self._text, at):
            raise _UnsettledError

    def _replace(self, start: int, end: int, new: str = "") -> int:
        first, last = self._source.origins[start], self._source.origins[end - 1]
        before, held, after = new.partition(OBJECT)
        origins = [first] * len(before) + [first + 1] * len(held) + [last] * len(after)
        self._settled.parts += self._source[self._done : start], Tracked(new, origins)
        self._done = end
        return end

    def _escape(self, at: int) -> int:
        return self._replace(at, at + 1, "\\" + self._text[at])

    def _keep_verbatim(self, start: int, end: int) -> int:
        self._settled.verbatim[self._source.origins[start]] = self._source[start:end]
        self._settled.parts += (
            self._source[self._done : start],
            Tracked(OBJECT, self._source.origins[start : start + 1]),
        )
        self._done = end
        return end

    def _element(
        self, start: int, end: int, name: str, attributes: dict[str, str], new: str
    ) -> int:
        first = self._source.origins[start]
        opens, closes = (first + 1, first + 2) if OBJECT in new else (first, first)
        self._settled.tags += Tag(opens, name, attributes), Tag(closes, name)
        return self._replace(start, end, new)

    def _closer(self, markers: str, start: int, most: int) -> re.Match[str] | None:
        """Find the block's next marker. A block that opens again, in group 1, was never closed."""
        pattern = re.compile(markers)
        found = pattern.search(self._text, start, start + most)
        ended = found and found.end() + MAX_CLOSER_CHARACTERS * bool(found.lastindex) < len(
            self._text
        )
        if not (self._final or ended or len(self._text) > start + most):
            self._settled.awaited = None if found or most < MAX_LEAF_CHARACTERS else pattern
            raise _UnsettledError
        return found if found and not found.lastindex else None

    def _code(self, markers: str, start: int, labelled: bool) -> int | None:
        """Return the end of a block, if it closes and holds code."""
        try:
            closer = self._closer(markers, start, MAX_CODE_CHARACTERS)
        except _UnsettledError:
            lines, _, last = self._text[start:].rpartition("\n")
            if not code.has_prose(
                f"{lines}\n{last * (len(last) > code.JUDGED_CHARACTERS)}", labelled
            ):
                raise
            self._settled.awaited = closer = None
        block = self._text[start : closer.start()] if closer else ""
        if not (closer and block.strip()) or code.has_prose(block, labelled):
            return None
        return closer.end() if code.looks_like_code(block, labelled) else None

    def _fence(self, at: int) -> int | None:
        if not (fence := _FENCE.match(self._text, at)):
            return None
        if not self._final and fence.end() == len(self._text):
            raise _UnsettledError
        marker, label = fence[1], fence[2].strip()
        labelled = bool(re.fullmatch(rf"{code.LANGUAGES}(?:[ :]\S*[.={{]\S*)?", label))
        line = self._text[max(at - 20, 0) : at].rpartition("\n")[2]
        if not (labelled or re.fullmatch(r"[\s>]*(?:[-*] |\d\. )?", line)):
            return None
        markers = rf"(?<!{marker[0]}){marker}{marker[0]}*+(?:[ \t]*(?=\n|\Z)|(.))"
        may_be_code = labelled or re.fullmatch(r"[a-z]*", label)
        if may_be_code and (end := self._code(markers, fence.end(), labelled)):
            return self._element(at, end, CODE, {}, f"\n\n{OBJECT}\n\n")
        if labelled or label in ("text", "txt", "plaintext", "markdown", "md"):
            return self._replace(at, fence.end(), "\n\n")
        return self._replace(at, fence.end(1), SCENE if marker[0] == "~" else "\n\n")

    def _backticks(self, at: int) -> int:
        if _APOSTROPHE.match(self._text, at):
            return self._replace(at, at + 1, "'")
        if span := _CODE_SPAN.match(self._text, at):
            return span.end()
        run = self._text[at : at + 40]
        return self._replace(at, at + len(run) - len(run.lstrip("`")))

    def _formula(self, at: int) -> int | None:
        formula = code.FORMULA.match(self._text, at)
        if not (formula and code.is_formula(formula[group := formula.lastindex or 0])):
            return None
        origins = self._source.origins
        self._settled.tags += (
            Tag(origins[at], FORMULA, {}),
            Tag(origins[formula.end() - 1], FORMULA),
        )
        self._keep_verbatim(at, formula.end())
        inner = self._source[slice(*formula.span(group))]
        self._settled.verbatim[origins[at]] = inner.sub(r"\s+", " ").stripped()
        return formula.end()

    def _note(self, at: int) -> int:
        text = self._text
        note = _DEFINITION.match(text, at) or _NOTE.match(text, at)
        if not (note or _NAMES_A_NUMBER.search(text[max(at - 12, 0) : at])):
            note = _CITATION.match(text, at)
        if not note:
            return at + 1
        spaced = at > self._done and text[at - 1] == " " and not text[note.end() :][:1].isalnum()
        return self._replace(at - spaced, note.end())

    def _angle(self, at: int) -> int:
        text = self._text
        if text.startswith("<!--", at):
            # Inside a line, as in CommonMark, a comment must end within its paragraph.
            in_line = re.search(r"\w[^\n>]*\Z", text[max(at - 20, 0) : at])
            markers = r"-->|(<!--|\n *\n)" if in_line else r"-->|(<!--)"
            closer = self._closer(markers, at + 4, MAX_COMMENT_CHARACTERS)
            return self._replace(at, closer.end() if closer else at + 4)
        if link := _AUTOLINK.match(text, at):
            return link.end()
        if declaration := _DECLARATION.match(text, at):
            return self._replace(at, declaration.end())
        if not (tag := tags.TAG.match(text, at)):
            return self._escape(at)
        name = tag["name"].lower()
        if not tag["closes"] and (end := self._block(tag, name)):
            return end
        talked_of = name in (*_THOUGHTS, *_PROGRAMS) and tags.is_mentioned(tag)
        if talked_of or tags.follows_an_article(tag):
            return self._escape(at)
        if not (tags.is_plainly_markup(tag) or self._closes_on_its_line(tag)):
            return self._escape(at)
        if tags.is_ssml(tag):
            return self._ssml(tag)
        return self._replace(at, tag.end(), tags.SEPARATORS.get(name, ""))

    def _block(self, tag: re.Match[str], name: str) -> int | None:
        """Return the end of an element whose inside is not spoken."""
        markers = rf"(?i)</{name}>|(<{name}[ >])"
        if name in _THOUGHTS and not tags.is_mentioned(tag):
            closer = self._closer(markers, tag.end(), MAX_THOUGHT_CHARACTERS)
            return closer and self._replace(tag.start(), closer.end(), "\n\n")
        if name in (*_PROGRAMS, "pre") and not tags.is_mentioned(tag):
            labelled = name in _PROGRAMS or self._text.startswith("<code", tag.end())
            if (end := self._code(markers, tag.end(), labelled)) and name in _PROGRAMS:
                return self._replace(tag.start(), end, "\n\n")
            return end and self._element(tag.start(), end, CODE, {}, f"\n\n{OBJECT}\n\n")
        return None

    def _closes_on_its_line(self, tag: re.Match[str]) -> bool:
        markers = rf"</{re.escape(tag['name'])}>|(\n)"
        return bool(self._closer(markers, tag.end(), tags.PAIR_CHARACTERS))

    def _ssml(self, tag: re.Match[str]) -> int:
        name, (start, end) = tag["name"], tag.span()
        if not tag["closes"] and (tag["empty"] or name == "break"):
            return self._element(start, end, name, tags.attributes(tag), "")
        # One that never closed would take the place of all the words after it.
        if (
            tag["closes"]
            or name not in LEAVES
            or self._closer(rf"</{name}>|(<|\n\n)", end, MAX_LEAF_CHARACTERS)
        ):
            given = None if tag["closes"] else tags.attributes(tag)
            self._settled.tags.append(Tag(self._source.origins[start], name, given))
        return self._replace(start, end)
