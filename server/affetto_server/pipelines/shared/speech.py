"""The path of a speech request: check it, read its text, and synthesise each segment in turn."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from affetto_frontend.audio.hurry import Hurry, shortened
from affetto_frontend.text.document import Reading, Segment
from affetto_frontend.text.languages.casting import Cast
from affetto_frontend.text.lexicon import SERVER_LEXICON
from affetto_frontend.text.reader import read
from affetto_frontend.text.symbols import Alphabet
from affetto_server.pipelines.shared.inputs import SpeechRequest, check_style, parse_speech
from affetto_server.pipelines.shared.runner import Chunk, Chunks, Request, Runner
from affetto_server.pipelines.shared.timestamps import Timeline
from affetto_spec.arrays import Arrays, Samples, excerpt, limit, mask
from affetto_spec.limits import TOKEN_BUCKETS, bucket, first_stop
from affetto_spec.shared.windows import Window
from affetto_spec.wire import Word

FADE_S, EMPTY_S, LONGEST_SILENT_CHUNK_S = 0.005, 0.1, 5.0
LONG_TEXT_CHARACTERS = 500
MAX_SPOKEN_SPEED = 1.5
"""A model slurs above this speed, so faster speech is made at the usual one and then shortened."""
HURRIED_WINDOWS = (64, 256)
"""Such speech always has these windows, since a rounding error could move one of its cuts."""


@dataclass(frozen=True)
class Utterance:
    """This is one segment of a request's text, on its way to being audio."""

    request: SpeechRequest
    segment: Segment
    index: int
    reference: Arrays | None
    """The pipeline made this of the request's REFERENCE."""

    @property
    def padded_tokens(self) -> int:
        return bucket(len(self.segment.ids), TOKEN_BUCKETS)

    def by_token(self, values: Sequence[float]) -> Samples:
        """Pad a value for each token with the last one."""
        return np.array([*values, *[values[-1]] * (self.padded_tokens - len(values))], np.float32)


class Synthesiser(Runner):
    """A speech pipeline says only what its two ensembles are sent beside the phonemes."""

    max_tokens: ClassVar[int]
    frame_outputs: ClassVar[tuple[str, ...]] = ("ALL_FRAMES",)

    @abstractmethod
    def sentence_inputs(self, utterance: Utterance) -> Arrays:
        """Return the pipeline's own inputs of the ensemble `X_sentence`."""

    @abstractmethod
    def window_inputs(self, utterance: Utterance, frames: Arrays, window: Window) -> Arrays:
        """Return the inputs of `X_vocoder` for a later window of the segment's `frames`."""

    def encode_reference(self, data: bytes) -> Arrays:
        """A pipeline that declares REFERENCE implements this too."""
        raise NotImplementedError

    def adjusted(self, segment: Segment) -> Segment:
        """Return the segment as this pipeline's encoder should get it."""
        return segment

    def warm_up(self) -> None:
        self.read_text("Ready, steady, go.", cast=self._cast)

    def run(self, request: Request) -> Chunks:
        speech = parse_speech(request.inputs, self.manifest)
        request.expect_work(len(speech.text))
        locate = request.timestamps or len(speech.intensity) > 1
        optional = "PREFERRED_VOICE" in request.inputs
        cast = replace(self._cast, named=speech.named_voice, optional=optional)
        options = speech.lexicon, locate, request.allow_empty, cast, speech.language
        reading = self.read_text(speech.text, *options)
        speech = replace(speech, voice=reading.voice)
        for style in reading.styles:
            check_style(style, speech, self.manifest)
        reading = replace(reading, segments=list(map(self.adjusted, reading.segments)))
        with closing(chunks := self._chunks(request, speech, reading)):
            yield replace(next(chunks), language=reading.language, voice=reading.voice)
            yield from chunks

    @cached_property
    def _cast(self) -> Cast:
        return Cast(
            self.manifest.pipeline, self.manifest.voice_languages(), self.manifest.pitches_hz
        )

    def _chunks(self, request: Request, speech: SpeechRequest, reading: Reading) -> Chunks:
        reference = None if speech.reference is None else self.encode_reference(speech.reference)
        timeline = Timeline(reading) if request.timestamps else None
        sizes = itertools.chain(request.window_frames, itertools.repeat(request.window_frames[-1]))

        position = 0
        for chunk in self._silence(reading.lead_s or EMPTY_S * (not reading.segments)):
            position += len(chunk.samples)
            yield chunk
        for index, segment in enumerate(reading.segments):
            utterance = Utterance(speech, segment, index, reference)
            final = index == len(reading.segments) - 1
            for chunk in self._speak(utterance, sizes, timeline, position, final):
                position += len(chunk.samples)
                yield chunk
        if not reading.segments:
            yield Chunk(np.zeros(0, np.float32), True)

    def read_text(
        self,
        text: str,
        lexicon: str = "",
        locate: bool = False,
        allow_empty: bool = False,
        cast: Cast | None = None,
        language: str | None = None,
    ) -> Reading:
        """Read in another process, where a crash or a long text holds up no other request."""
        alphabet = Alphabet(self.manifest.espeak_voice, self.manifest.phoneme_ids, self.max_tokens)
        lexicons = self.repository / SERVER_LEXICON, lexicon
        long = len(text) + len(lexicon) / 20 > LONG_TEXT_CHARACTERS
        options = *lexicons, locate, allow_empty, self.manifest.emotions, cast, language
        return self.workers.run("TEXT", long, read, text, alphabet, *options)

    def _speak(
        self,
        utterance: Utterance,
        sizes: Iterator[int],
        timeline: Timeline | None,
        position: int,
        final: bool,
    ) -> Iterator[Chunk]:
        """One call makes the segment's first window, which is usually all of it."""
        request, segment, size = utterance.request, utterance.segment, next(sizes)
        speeds = np.array([request.speed * word.style.rate for word in segment.words])
        hurries = np.where(speeds > MAX_SPOKEN_SPEED, speeds, 1)
        if hurried := hurries.max() > 1:
            size, sizes = HURRIED_WINDOWS[0], itertools.repeat(HURRIED_WINDOWS[1])
        name, hop = self.manifest.pipeline, self.manifest.hop_samples
        rate = self.manifest.sample_rate
        inputs = self.sentence_inputs(utterance) | {
            "IDS": excerpt(np.array(segment.ids, np.int32), 0, utterance.padded_tokens),
            "TOKEN_MASK": mask(len(segment.ids), 0, utterance.padded_tokens),
            "SPEED": utterance.by_token((speeds / hurries).tolist()),
            "NOISE_KEY": np.array([request.seed, utterance.index], np.int64),
            "WINDOW": np.array([size], np.int32),
        }
        made = self.infer(f"{name}_sentence", inputs, "WAVE", "COUNTS", *self.frame_outputs)
        counts, wave = made["COUNTS"][: len(segment.ids)], made["WAVE"]
        total, stop, words = int(counts.sum()), 0, list[Word]()
        spoken, edges = (
            np.append(0, x.cumsum() * hop) for x in (counts, shortened(counts, hurries))
        )
        hurry = Hurry(spoken, edges, rate) if hurried else None
        if timeline:
            words = timeline.completed_by(utterance.index, (position + edges) / rate)
        volumes = [request.volume * word.style.volume for word in segment.words]
        long_pause = segment.pause_s > LONGEST_SILENT_CHUNK_S
        while (start := stop) < total:
            stop = min(start + next(sizes), total) if start else first_stop(size, total)
            if start:
                window = Window(request.seed, utterance.index, start, stop).padded()
                inputs = self.window_inputs(utterance, made, window)
                wave = self.infer(f"{name}_vocoder", inputs, "WAVE")["WAVE"]
            wave = self._shaped(wave[: (stop - start) * hop], start, volumes, counts)
            wave = hurry.push(wave) if hurry else wave
            if ended := stop == total and not long_pause:
                wave = np.pad(wave, (0, round(segment.pause_s * rate)))
            yield Chunk(wave, ended and final, () if start else words)
        if long_pause:
            yield from self._silence(segment.pause_s, final)

    def _silence(self, seconds: float, final: bool = False) -> Iterator[Chunk]:
        rate = self.manifest.sample_rate
        length, most = round(seconds * rate), round(LONGEST_SILENT_CHUNK_S * rate)
        for left in range(length, 0, -most):
            yield Chunk(np.zeros(min(left, most), np.float32), final and left <= most)

    def _shaped(
        self, wave: Samples, start: int, volumes: list[float], counts: NDArray[np.int32]
    ) -> Samples:
        """Apply each token's volume, and fade the segment's ends, which could otherwise click."""
        hop, fade_samples = self.manifest.hop_samples, round(FADE_S * self.manifest.sample_rate)
        fade = np.arange(fade_samples, dtype=np.float32) / fade_samples
        if start == 0:
            wave[: len(fade)] *= fade
        if start + len(wave) // hop == counts.sum():
            wave[-len(fade) :] *= fade[::-1]
        if min(volumes) != max(volumes):
            frames = start + np.arange(len(wave)) / hop - 0.5
            wave *= np.interp(frames, np.arange(counts.sum()), np.repeat(volumes, counts))
        elif volumes[0] != 1:
            wave *= volumes[0]
        return limit(wave) if max(volumes) > 1 else wave
