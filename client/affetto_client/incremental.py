"""Text that comes in fragments, or is too long for one request, is spoken in parts.

A part ends only where what follows cannot change how it is read. So the parts have the words that
the whole text would have had.
"""

import enum
import re
import secrets
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from affetto_client.audio import Audio
from affetto_client.encoding import Encoder, format_named
from affetto_client.messages import SpeechOptions
from affetto_client.sentences import CLOSERS, is_abbreviation
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import CLAUSE_PAUSE_S, MAX_TEXT_CHARACTERS, SENTENCE_PAUSE_S
from affetto_spec.wire import Word


class Signal(enum.Enum):
    FLUSH = enum.auto()


FLUSH = Signal.FLUSH
"""Put this among the fragments to have all the text so far spoken now."""
Fragment = str | Signal

MAX_PART_CHARACTERS, KEPT_OF_A_BLOCK = 2000, 40
MIN_OPENING_WORDS = 4
# What comes next must not look like the start of a list item, a quotation or a heading.
_SENTENCE = re.compile(
    rf"(?<![\w.'/])([\w.'/]{{0,40}}?\w|[%)])(?:[!?]+|\.)[{CLOSERS}]{{0,4}} +(?=[\"\u201c]?[A-Z])"
    r"|\n[ \t\r]*\n"
    r"|\n(?=[ \t]*(?:[-*+\u2022]|#{1,6}|\d{1,3}[.)]) )"
)
_CLAUSE = re.compile(r"(?<= )[a-z]{3,20}[,;] (?=[a-z]{2,20} )")
_BLOCK = re.compile(
    r"(?s)<(think|thinking|reasoning|script|style|pre)\b.*?(?:</\1>|(\Z))"
    r"|(```|~~~|\$\$).*?(?:\3|(\Z))|<!--.*?(?:-->|(\Z))|\\\[.*?(?:\\\]|(\Z))"
)
_INLINE = re.compile(r"<[A-Za-z/][^<>]{0,600}>?|\[[^\[\]\n]{0,300}\]?(?:\([^()\n]{0,800}\)?)?")
_SSML = re.compile(r"\s*<(?:\?xml|speak)")


class Part(NamedTuple):
    text: str
    offset: int
    """The part starts this many characters into all the text."""


class Splitter:
    def __init__(self) -> None:
        self._text, self._offset, self._opening = "", 0, True

    def push(self, fragment: str) -> Iterator[Part]:
        """Yield the parts that this fragment completes."""
        for at in range(0, len(fragment), MAX_PART_CHARACTERS // 2):
            self._text += fragment[at : at + MAX_PART_CHARACTERS // 2]
            if _SSML.match(self._text):  # A document is only ever read whole.
                if len(self._text) > MAX_TEXT_CHARACTERS:
                    raise InvalidArgumentError(
                        f"SSML is limited to {MAX_TEXT_CHARACTERS} characters"
                    )
            else:
                yield from self._take(self._last_cut())
                yield from self._bound()

    def flush(self) -> Iterator[Part]:
        yield from self._take(len(self._text))
        self._opening = True

    def _take(self, length: int) -> Iterator[Part]:
        part = Part(self._text[:length], self._offset)
        self._text, self._offset = self._text[length:], self._offset + length
        if part.text.strip():
            self._opening = False
            yield part

    def _last_cut(self) -> int:
        text = self._text
        cuts = [
            match.end()
            for match in _SENTENCE.finditer(text)
            if not (match[1] and "." in match[0] and _may_go_on(match[1]))
        ]
        if self._opening and not cuts:  # Later sentences are kept whole, which sounds better.
            clauses = (match.end() for match in _CLAUSE.finditer(text))
            cuts = [cut for cut in clauses if len(text[:cut].split()) >= MIN_OPENING_WORDS]
        if not cuts:
            return 0
        spans = [match.span() for markup in (_BLOCK, _INLINE) for match in markup.finditer(text)]
        return max((c for c in cuts if not any(a < c <= b for a, b in spans)), default=0)

    def _bound(self) -> Iterator[Part]:
        """Keep what waits short, even if it has no safe place to cut."""
        if len(self._text) <= MAX_PART_CHARACTERS:
            return
        blocks = (b for b in _BLOCK.finditer(self._text) if b.end() > MAX_PART_CHARACTERS / 2)
        if block := next(blocks, None):
            yield from self._take(block.start())
            if (length := len(block[0])) > 2 * KEPT_OF_A_BLOCK:  # Its inside is never spoken.
                self._text = self._text[:KEPT_OF_A_BLOCK] + self._text[length - KEPT_OF_A_BLOCK :]
                self._offset += length - 2 * KEPT_OF_A_BLOCK
            return
        gaps = (self._text.rfind(gap, 1, MAX_PART_CHARACTERS) for gap in (". ", "\n", ", ", " "))
        yield from self._take(next((at + 1 for at in gaps if at > 0), MAX_PART_CHARACTERS))


def _may_go_on(word: str) -> bool:
    return is_abbreviation(word) or (word.isdecimal() and len(word) < 4)


class Incremental:
    """Joins the parts' audio into one stream, with one clock and one encoding."""

    def __init__(self, options: SpeechOptions) -> None:
        if np.size(options.get("intensity") or 0) > 1:
            raise InvalidArgumentError(
                "text in fragments takes one INTENSITY, not one for each word"
            )
        name = options.get("format")
        self._format = None if name is None else format_named(name)
        self.options: SpeechOptions = options | {
            "format": None,
            "output_rate": options.get("output_rate")
            or (self._format and self._format.default_rate),
            "allow_empty": True,
            "request_id": options.get("request_id") or secrets.token_hex(8),
        }
        self._splitter = Splitter()
        self._encoder: Encoder | None = None
        self._part: Part | None = None
        self._rate = self._samples = self._part_starts_at = 0

    def parts(self, fragment: Fragment) -> Iterator[Part]:
        if fragment is FLUSH:
            return self._splitter.flush()
        if not isinstance(fragment, str):
            raise InvalidArgumentError(
                f"a fragment must be a str or FLUSH, not {type(fragment).__name__}"
            )
        return self._splitter.push(fragment)

    def joined(self, chunk: Audio, part: Part) -> Audio:
        """Return a chunk of this part as it stands in the whole stream."""
        samples, self._rate = chunk.samples, chunk.sample_rate
        if part is not self._part:
            pause = round(_pause_after(self._part) * self._rate)
            samples, self._part = np.pad(samples, (pause, 0)), part
            self._part_starts_at = self._samples + pause
        self._samples += len(samples)
        start_s = self._part_starts_at / self._rate
        words = [_moved(word, part.offset, start_s) for word in chunk.words]
        return self._delivered(samples, False, words, chunk.request_id)

    def end(self) -> Audio | None:
        """Return what the encoder still holds, if there is one."""
        return self._delivered(np.zeros(0, np.float32), True, [], "") if self._encoder else None

    def _delivered(self, samples: Samples, last: bool, words: list[Word], request_id: str) -> Audio:
        if not self._format:
            return Audio(samples, self._rate, b"", words, request_id)
        self._encoder = self._encoder or Encoder(self._format, self._rate, streamed=True)
        return Audio(samples[:0], self._rate, self._encoder.push(samples, last), words, request_id)


def _pause_after(part: Part | None) -> float:
    if part is None:
        return 0.0
    return CLAUSE_PAUSE_S if part.text.rstrip()[-1] in ",;" else SENTENCE_PAUSE_S


def _moved(word: Word, characters: int, seconds: float) -> Word:
    return word | {
        "start": word["start"] + characters,
        "end": word["end"] + characters,
        "start_s": round(word["start_s"] + seconds, 3),
        "end_s": round(word["end_s"] + seconds, 3),
    }
