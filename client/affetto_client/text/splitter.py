"""Text that comes in fragments, or is too long for one request, is cut into parts.

Its structure is found here, and each part is sent as a small SSML document that opens again the
elements that it starts inside. A part ends only where what follows cannot change how it is read,
so the parts have the words that the whole text would have had.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from affetto_client.text import layout, markdown, ssml
from affetto_client.text.sentences import SHORTENED_ABROAD, certain_ends
from affetto_client.text.structure import (
    GAPS,
    LEAVES,
    MANNER,
    PARAGRAPH,
    Structure,
    Tag,
    nested,
    pause_s,
)
from affetto_client.text.tracked import Tracked
from affetto_spec.languages import code_of, english
from affetto_spec.limits import CLAUSE_PAUSE_S, SENTENCE_PAUSE_S

MAX_PART_CHARACTERS, MAX_PART_TAGS = 2000, 40
STEP_CHARACTERS = 1000
"""A long fragment is taken this much at a time."""
MAX_STALL_CHARACTERS = 10_000
"""After this much markup with nowhere to cut, what there is gets spoken."""
FREE_SIGNS, SIGNS_PER_CHARACTER = 100, 3
"""Text with more signs is parsed less often, so that the time for each character is bounded."""
MIN_OPENING_WORDS = 4
MIN_TELLING_WORDS = 7
"""The first part settles the language, so it waits for this many words unless one is English."""
_CLAUSE = re.compile(r"(?<= )[a-z]{3,20}[,;](?= [a-z]{2,20} )")
_GAP = re.compile(rf"(?<=\S)\s*?[{GAPS}]")
_MAY_SETTLE = re.compile(r"[.!?\n\r>\])*`$]")
_MID_LINE = "x" * layout.WRAPPED_LINE_CHARACTERS + "."
"""This stands for the start of a long paragraph, once that has been spoken."""
_NOTHING = Structure(Tracked("", ()), [])


class Part(NamedTuple):
    text: str
    origins: Sequence[int]
    """Each character of `text` came from this offset in all the fragments."""
    pause_s: float
    """This much silence comes before it."""
    starts_line: bool


class Splitter:
    def __init__(self, language: str | None = "en", detecting: bool = False) -> None:
        """With `detecting`, the server is to choose the language from the first part."""
        self.language, self._detecting = language, detecting
        self._raw, self._raw_offset, self._received = "", 0, 0
        """This is the text from a place where parsing can start again."""
        self._document: ssml.Parser | None = None
        self._pending, self._done = _NOTHING, 0
        """This is the settled structure after the offset up to which parts were made."""
        self._opened, self._paragraphs = list[Tag](), list[int]()
        self._awaited: re.Pattern[str] | None = None
        self._signs = self._progress = 0
        self._parsed_characters, self._opening, self._fresh, self._last = 0, True, True, ""

    def push(self, fragment: str) -> Iterator[Part]:
        """Yield the parts that this fragment completes."""
        for at in range(0, len(fragment), STEP_CHARACTERS):
            if self._add(fragment[at : at + STEP_CHARACTERS]):
                while cut := self._cut():
                    yield from self._take(cut)
                self._forget()
            if self._received - self._progress > MAX_STALL_CHARACTERS and not self._awaited:
                yield from self.flush()

    def flush(self, patient: bool = False) -> Iterator[Part]:
        """Yield all that is left. With `patient`, a block that may yet close is waited for."""
        if self._document is None:
            if patient and self._parse(final=False):
                return
            self._parse(final=True)
            if self._opening and not self._pending.text.text.strip() and not self._pending.tags:
                self._pending = layout.emoji_alone(self._raw, self._raw_offset)
        elif self._document.closed:
            self._document = None
        while self._is_long() and (cut := self._cut()):
            yield from self._take(cut)
        yield from self._take(len(self._pending.text.text), everything=True)
        self._raw, self._raw_offset, self._done = "", self._received, self._received
        self._parsed_characters, self._awaited, self._signs = 0, None, 0
        self._opening, self._fresh = not patient, self._document is None

    def close(self) -> None:
        """Raise an error if the text ended inside an SSML document."""
        if self._document:
            self._document.feed("", final=True)

    def _add(self, text: str) -> bool:
        """Return whether more of the structure may now be settled."""
        self._received += len(text)
        if self._document is None:
            self._raw += text
            if self._fresh and ssml.is_ssml(self._raw) and not self._raw.endswith("<speak"):
                self._document, text, self._raw = ssml.Parser(self._raw_offset), self._raw, ""
            elif self._fresh and ssml.may_become_ssml(self._raw[: 2 * STEP_CHARACTERS]):
                return False
        if self._document:
            more, (said, tags) = self._document.feed(text, final=False), self._pending
            self._pending = Structure(Tracked.join([said, more.text]), tags + more.tags)
            return True
        # Parsing a long block again for each fragment would take quadratic time.
        grown, tail = len(self._raw) - self._parsed_characters, self._raw[-len(text) - 16 :]
        long_wait = self._awaited and self._parsed_characters > 2 * MAX_PART_CHARACTERS
        signs = self._awaited if long_wait and self._awaited else _MAY_SETTLE
        opens = self._opening and not long_wait
        if not (opens or signs.search(tail)) and grown < max(
            STEP_CHARACTERS, self._parsed_characters / 4
        ):
            return False
        if self._signs > FREE_SIGNS + SIGNS_PER_CHARACTER * grown:
            return False
        self._parse(final=False)
        return True

    def _parse(self, final: bool) -> bool:
        """Return whether the text ends inside a block."""
        self._progress = self._received if self._awaited else self._progress
        parsed = markdown.parse(self._raw, self._raw_offset, final)
        (text, tags), self._awaited, self._signs = parsed
        self._parsed_characters, done = len(self._raw), self._done
        later = [tag for tag in tags if tag.offset >= done]
        self._pending = Structure(text[bisect_left(text.origins, done) :], later)
        self._paragraphs = [text.origins[gap.start()] for gap in re.finditer(PARAGRAPH, text.text)]
        return self._awaited is not None

    def _is_long(self) -> bool:
        said, tags = self._pending
        return len(said.text) > MAX_PART_CHARACTERS or len(tags) > MAX_PART_TAGS

    def _cut(self) -> int:
        """Return where the next part ends, or 0 if it must wait."""
        (said, tags), most = self._pending, MAX_PART_CHARACTERS
        if len(tags) > MAX_PART_TAGS:
            most = min(most, max(bisect_left(said.origins, tags[MAX_PART_TAGS].offset), 200))
        text = said.text[: most + 40]
        foreign = self._may_be_foreign(text)
        cuts = [
            *certain_ends(text, SHORTENED_ABROAD if foreign else ()),
            *(gap.start() for gap in _GAP.finditer(text)),
        ]
        if self._opening and not cuts and all(tag.name != MANNER for tag in tags):
            # Later sentences are kept whole, which sounds better.
            clauses = (match.end() for match in _CLAUSE.finditer(text))
            cuts = [cut for cut in clauses if len(text[:cut].split()) >= MIN_OPENING_WORDS]
        if foreign and self._detecting and not self._last:
            cuts = [cut for cut in cuts if len(text[:cut].split()) >= MIN_TELLING_WORDS]
        if not (cuts := self._outside_leaves(cuts)) and len(said.text) > most + 40:
            for gap in (r"[.!?]\S? ", "[,;:] ", " ", "."):
                ends = [m.end() - (m[0][-1] == " ") for m in re.finditer(gap, text[:most])]
                if cuts := self._outside_leaves([end for end in ends if end > most // 4]):
                    break
        return max(cuts, default=0)

    def _may_be_foreign(self, text: str) -> bool:
        if self.language is not None:
            return code_of(self.language) != english.LANGUAGE.code
        return english.LANGUAGE.own_words.isdisjoint(re.findall(r"[\w']+", text.lower()))

    def _outside_leaves(self, cuts: list[int]) -> list[int]:
        origins, start = self._pending.text.origins, None
        for tag in self._pending.tags:
            if tag.name in LEAVES and tag.attributes is not None:
                start = tag.offset
            elif tag.name in LEAVES and start is not None:
                cuts = [cut for cut in cuts if not start <= origins[cut] < tag.offset]
                start = None
        return [cut for cut in cuts if start is None or origins[cut] < start]

    def _take(self, cut: int, everything: bool = False) -> Iterator[Part]:
        (said, tags), self._progress = self._pending, self._received
        # A tag that closes goes with the words before it, and one that opens with those after.
        end = self._received + 1 if everything else said.origins[cut - 1] + 1
        count = sum(tag.offset < end for tag in tags)
        for tag in tags[count:]:
            if tag.attributes is not None or tag.offset > said.origins[cut]:
                break
            count, end = count + 1, max(end, tag.offset + (tag.offset < said.origins[cut]))
        text, own = said[:cut], tags[:count]
        self._pending, self._done = Structure(said[cut:], tags[count:]), end
        first = min([*text.origins[:1], *(tag.offset for tag in own[:1])], default=end)
        before = [Tag(first, "speak", {}), *(tag._replace(offset=first) for tag in self._opened)]
        own = list(nested(own, self._opened))
        ssml.check_depth(len(self._opened))
        after = [Tag(end, tag.name) for tag in reversed([before[0], *self._opened])]
        if text.text.strip() or any(tag.name in ("break", "mark", "bookmark") for tag in own):
            document = ssml.written(Structure(text, before + own + after))
            yield Part(document.text, document.origins, *self._lead(text, own))
            self._last, self._opening, self._fresh = text.text.rstrip()[-1:], False, False

    def _lead(self, text: Tracked, tags: list[Tag]) -> tuple[float, bool]:
        """Return the pause before a part, and whether the part starts a line."""
        gaps = text.text[: len(text.text) - len(words := text.text.lstrip())]
        first_word = text.origins[len(gaps)] if words else self._received
        starts_line = bool(self._last) and any(gap in gaps for gap in GAPS)
        if not self._last or any(tag.name == "break" and tag.offset <= first_word for tag in tags):
            return 0.0, starts_line
        usual_s = CLAUSE_PAUSE_S if self._last in ",;" else SENTENCE_PAUSE_S
        return pause_s(gaps) or usual_s, starts_line

    def _forget(self) -> None:
        """Drop the text up to the last paragraph that was begun, or within it if that is long."""
        if self._document:
            return
        start, (said, tags) = self._raw_offset, self._pending
        begun = (at - start for at in self._paragraphs if at < self._done)
        kept = max((at for at in begun if self._raw[at] in "\r\n"), default=0)
        # What is pending starts outside any tag, which the end of what was spoken may not.
        rest = min([*said.origins[:1], *(tag.offset for tag in tags[:1])], default=start) - start
        in_link = re.match(r"[^\[]{0,300}\]\(", self._raw[rest:])
        if rest - kept > (MAX_PART_CHARACTERS if in_link else STEP_CHARACTERS):
            self._raw, self._done = _MID_LINE + self._raw[rest:], start + rest
            self._raw_offset = self._done - len(_MID_LINE)
        else:
            self._raw, self._raw_offset = self._raw[kept:], start + kept
        self._parsed_characters = len(self._raw)
