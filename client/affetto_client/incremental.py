"""Text that comes in fragments, or is too long for one request, is spoken as one stream."""

import enum
import re
import secrets
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from affetto_client.audio import Audio
from affetto_client.encoding import Encoder, format_named
from affetto_client.messages import SpeechOptions
from affetto_client.text.sentences import ENDS_SENTENCE, is_never_last, word_before
from affetto_client.text.splitter import MIN_TELLING_WORDS, Part, Splitter
from affetto_client.text.structure import nothing_to_say
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.wire import Word


class Signal(enum.Enum):
    FLUSH = enum.auto()
    SENTENCE_END = enum.auto()
    """Like FLUSH, but a block of code or of thoughts may still close."""


FLUSH = Signal.FLUSH
"""Put this among the fragments to have all the text so far spoken now."""
Fragment = str | Signal

KEPT_CHARACTERS = 200
"""This much of the text tells why nothing in it was spoken."""
MIN_WRAPPED_CHARACTERS = 120
"""Pipecat cuts a sentence at the last space within 200 characters, and drops that space."""


class Messages:
    """Tells whole sentences, sent without the spaces between them, from a model's tokens.

    Tokens bring their own spaces, so the first space at the edge of a message settles it.
    """

    def __init__(self) -> None:
        self._sentences: bool | None = None
        self._apart = self._begun = False

    def fragments(self, message: str) -> list[Fragment]:
        if not message:
            return []
        stop = ENDS_SENTENCE.search(message)
        last = word_before(message, stop.start()) if stop else ""
        ends = bool(stop) and not (is_never_last(last) or last in ("Dr", "St"))
        wrapped = len(message) >= MIN_WRAPPED_CHARACTERS
        if message != message.strip():
            self._sentences = False
        elif self._sentences is None:
            self._sentences = wrapped or bool(stop and re.search(r"[^\W\d]{2}|^\d\.$", message))
        whole = bool(self._sentences and (stop or " " in message))
        space = " " * ((self._apart or whole) and not message[0].isspace() and self._begun)
        self._apart, self._begun = whole, True
        return [space + message, *[Signal.SENTENCE_END] * (whole and ends)]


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
        self._detecting = not (options.get("language") or options.get("voice"))
        self._splitter = Splitter(options.get("language") or None, self._detecting)
        self._encoder: Encoder | None = None
        self._part: Part | None = None
        self._rate = self._samples = self._part_starts_at = 0
        self._starts_line = self._spoke = False
        self._allow_empty, self._start = options.get("allow_empty"), ""

    def parts(self, fragment: Fragment) -> Iterator[Part]:
        if isinstance(fragment, Signal):
            return self._splitter.flush(patient=fragment is Signal.SENTENCE_END)
        if not isinstance(fragment, str):
            raise InvalidArgumentError(
                f"a fragment must be a str or FLUSH, not {type(fragment).__name__}"
            )
        self._start = (self._start + fragment[:KEPT_CHARACTERS]).lstrip()[:KEPT_CHARACTERS]
        return self._splitter.push(fragment)

    def joined(self, chunk: Audio, part: Part) -> Audio:
        """Return a chunk of this part as it stands in the whole stream."""
        samples, self._rate = chunk.samples, chunk.sample_rate
        if chunk.language:
            self._keep(chunk.language, part)
        self._spoke = self._spoke or bool(samples.any())
        if part is not self._part:
            pause = round(part.pause_s * self._rate)
            samples, self._part = np.pad(samples, (pause, 0)), part
            self._part_starts_at = self._samples + pause
            self._starts_line |= part.starts_line
        self._samples += len(samples)
        start_s = self._part_starts_at / self._rate
        words = [_moved(word, part, start_s) for word in chunk.words]
        if self._starts_line and (first := next((word for word in words if word["text"]), None)):
            first["starts_line"], self._starts_line = True, False
        delivered = self._delivered(samples, False, words, chunk.request_id)
        return replace(delivered, language=chunk.language) if chunk.language else delivered

    def _keep(self, language: str, part: Part) -> None:
        """Have the later parts read in this language, with no more detection.

        A named voice fixes the language anyway, so its text is checked until a part is long enough.
        """
        self._splitter.language = language
        if self._detecting or len(part.text.split()) >= MIN_TELLING_WORDS:
            self.options["language"] = self.options.get("language") or language

    def end(self) -> Audio | None:
        """Return what the encoder still holds, if there is one."""
        self._splitter.close()
        if not (self._spoke or self._allow_empty) and self._start.strip():
            raise nothing_to_say(self._start)
        return self._delivered(np.zeros(0, np.float32), True, [], "") if self._encoder else None

    def _delivered(self, samples: Samples, last: bool, words: list[Word], request_id: str) -> Audio:
        if not self._format:
            return Audio(samples, self._rate, b"", words, request_id)
        self._encoder = self._encoder or Encoder(self._format, self._rate, streamed=True)
        return Audio(samples[:0], self._rate, self._encoder.push(samples, last), words, request_id)


def _moved(word: Word, part: Part, seconds: float) -> Word:
    start = part.origins[word["start"]]
    return word | {
        "start": start,
        "end": part.origins[word["end"] - 1] + 1 if word["text"] else start,
        "start_s": round(word["start_s"] + seconds, 3),
        "end_s": round(word["end_s"] + seconds, 3),
    }
