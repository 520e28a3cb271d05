"""The streaming loop: segments to frames, and frames to audio one window at a time."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from affetto_server.pipelines import steps_of
from affetto_server.request import SpeechRequest, parse_request
from affetto_server.text import Phonemizer, Segment
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.limits import WINDOW_BUCKETS, bucket
from affetto_spec.pipelines import Manifest

# A stream starts with short windows, each long enough to cover the wait for the next.
OPENING_WINDOWS = (32, 128)
FADE_S = 0.005

Call = Callable[[str, Arrays, Sequence[str]], Arrays]


@dataclass(frozen=True)
class Chunk:
    samples: Samples
    last: bool


class Speaker:
    def __init__(self, manifest: Manifest, call: Call) -> None:
        self.manifest, self._call = manifest, call
        self._steps = steps_of(manifest.pipeline)
        self._phonemizer = Phonemizer(
            manifest.espeak_voice, manifest.phoneme_ids, self._steps.max_tokens
        )

    def speak(self, inputs: Arrays, streaming: bool) -> Iterator[Chunk]:
        """Checks and reads the text at once; any thread may then draw the audio."""
        request = parse_request(inputs, self.manifest, self._steps.honoured)
        segments = self._phonemizer.segments(request.text)
        if len(request.intensity) > 1:
            segments = self._phonemizer.with_words(request.text, segments)
        opening = OPENING_WINDOWS if streaming else ()
        sizes = itertools.chain(opening, itertools.repeat(WINDOW_BUCKETS[-1]))
        return self._chunks(request, segments, sizes)

    def _chunks(
        self, request: SpeechRequest, segments: list[Segment], sizes: Iterator[int]
    ) -> Iterator[Chunk]:
        hop, steps = self.manifest.hop_samples, self._steps(self.manifest, request, self._run)
        for index, segment in enumerate(segments):
            inputs = steps.acoustic_inputs(segment, index)
            frames, stop = self._run("acoustic", inputs, "FRAMES"), 0
            while (start := stop) < len(frames):
                stop = min(start + next(sizes), len(frames))
                padded_stop = start + bucket(stop - start, WINDOW_BUCKETS)
                inputs = steps.vocoder_inputs(index, frames, start, padded_stop)
                wave = self._run("vocoder", inputs, "WAVE")[: (stop - start) * hop]
                wave *= self._fade(start * hop, stop * hop, len(frames) * hop)
                if ended := stop == len(frames):
                    wave = np.pad(wave, (0, round(segment.pause_s * self.manifest.sample_rate)))
                yield Chunk(wave, ended and index == len(segments) - 1)

    def _fade(self, start: int, stop: int, total: int) -> Samples:
        """A segment can begin or end away from zero, which would click."""
        position = np.arange(start, stop, dtype=np.float32)
        from_edge = np.minimum(position, total - 1 - position)
        gain: Samples = np.minimum(from_edge / (FADE_S * self.manifest.sample_rate), 1)
        return gain

    def _run(self, part: str, inputs: Arrays, output: str) -> Samples:
        batch = {name: np.ascontiguousarray(array[None]) for name, array in inputs.items()}
        row: Samples = self._call(f"{self.manifest.pipeline}_{part}", batch, [output])[output][0]
        return row
