"""Audio as the caller asked for it: its rate, its format and its timestamps."""

import json
from collections.abc import Collection

import numpy as np

from affetto_client.encoding import Encoder, format_named
from affetto_client.resampling import Resampler
from affetto_server.pipelines.shared.runner import Chunk
from affetto_spec.arrays import Arrays, limit
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.files import decode_text
from affetto_spec.limits import MAX_OUTPUT_RATE, MIN_RATE
from affetto_spec.wire import (
    AUDIO,
    ENCODED,
    SAMPLE_RATE,
    SPOKEN_LANGUAGE,
    WARNINGS,
    WORDS,
    Fault,
    Word,
)


class Delivery:
    def __init__(self, inputs: Arrays, outputs: Collection[str], rate: int, streamed: bool) -> None:
        name, asked = (inputs.get(key) for key in ("FORMAT", "OUTPUT_RATE"))
        kind = None if name is None else format_named(decode_text(name.item(), "FORMAT"))
        self._rate: int = ((kind and kind.default_rate) or rate) if asked is None else asked.item()
        if not MIN_RATE <= self._rate <= MAX_OUTPUT_RATE:
            raise InvalidArgumentError(
                f"OUTPUT_RATE is {self._rate}; it must be {MIN_RATE} to {MAX_OUTPUT_RATE}"
            )
        if (AUDIO if kind is None else ENCODED) not in outputs and {AUDIO, ENCODED} & {*outputs}:
            raise InvalidArgumentError("with FORMAT the output is ENCODED, and without it AUDIO")
        self._resampler = Resampler(rate, self._rate) if self._rate != rate else None
        self._encoder = kind and Encoder(kind, self._rate, streamed)
        self.timed = WORDS in outputs
        self._audio, self.total_bytes = bytearray(), 0
        self._words: list[Word] = []
        self._warnings: list[Fault] = []
        self._always_warns = WARNINGS in outputs and not streamed
        self._language, self._tells_language = "", SPOKEN_LANGUAGE in outputs

    def add(self, chunk: Chunk) -> None:
        if not np.isfinite(samples := chunk.samples).all():
            raise AffettoError("the model gave samples that are NaN or infinite")
        if self._resampler:
            samples = limit(self._resampler.push(samples, chunk.last))  # It can overshoot.
        audio = (
            self._encoder.push(samples, chunk.last)
            if self._encoder
            else np.ascontiguousarray(samples, np.float32).view(np.uint8).data
        )
        self._audio += audio
        self.total_bytes += len(audio)
        self._words += chunk.words
        self._warnings += chunk.warnings
        self._language += chunk.language

    def take(self) -> Arrays:
        """Return the outputs for all that was added since the last call."""
        outputs: Arrays = {SAMPLE_RATE: np.array([self._rate], np.int32)}
        if self._encoder:
            outputs[ENCODED] = np.array([bytes(self._audio)], object)
        else:
            outputs[AUDIO] = np.frombuffer(self._audio, np.float32)
        if self.timed:
            outputs[WORDS] = np.array([json.dumps(self._words).encode()], object)
        if self._language and self._tells_language:
            outputs[SPOKEN_LANGUAGE] = np.array([self._language.encode()], object)
        if self._warnings or self._always_warns:
            outputs[WARNINGS] = np.array([json.dumps(self._warnings).encode()], object)
        self._audio, self._words, self._warnings, self._language = bytearray(), [], [], ""
        return outputs
