"""The streaming loop: segments to frames, and frames to audio one window at a time."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from affetto_server.pipelines import Call, Chunk, Order, run_row
from affetto_server.pipelines.steps import Steps
from affetto_server.reading.script import Script, read_script
from affetto_server.request import SpeechRequest, check_styles, parse_request
from affetto_server.text import Phonemizer, Segment
from affetto_server.timestamps import Timeline
from affetto_spec.arrays import Arrays, Samples, limit
from affetto_spec.limits import OPENING_WINDOWS, WINDOW_BUCKETS, bucket
from affetto_spec.pipelines import Manifest
from affetto_spec.wire import Word

FADE_S = 0.005


class Speaker:
    def __init__(self, steps: type[Steps], manifest: Manifest, call: Call) -> None:
        self._steps, self.manifest, self._call = steps, manifest, call
        self._phonemizer = Phonemizer(manifest.espeak_voice, manifest.phoneme_ids, steps.max_tokens)

    def __call__(self, order: Order) -> Iterator[Chunk]:
        request = parse_request(order.inputs, self.manifest, self._steps.honoured)
        script = read_script(request.text, self.manifest.espeak_voice.startswith("en"))
        styles = {word.style for passage in script.passages for word in passage.spoken}
        check_styles(styles, request, self.manifest, self._steps.honoured + self._steps.in_ssml)
        locate = order.timed or len(request.intensity) > 1 or len(styles) > 1
        segments = self._phonemizer.read(script.passages, locate)
        opening = OPENING_WINDOWS if order.streaming else ()
        sizes = itertools.chain(opening, itertools.repeat(WINDOW_BUCKETS[-1]))
        timeline = Timeline(script, segments) if order.timed else None
        return self._chunks(request, script, segments, sizes, timeline)

    def _chunks(
        self,
        request: SpeechRequest,
        script: Script,
        segments: Sequence[Segment],
        sizes: Iterator[int],
        timeline: Timeline | None,
    ) -> Iterator[Chunk]:
        hop, rate = self.manifest.hop_samples, self.manifest.sample_rate
        steps = self._steps(self.manifest, request, self._run)
        if position := round(script.lead_s * rate):
            yield Chunk(np.zeros(position, np.float32), False)
        for index, segment in enumerate(segments):
            made = self._run("acoustic", steps.acoustic_inputs(segment, index), "FRAMES", "COUNTS")
            frames, counts, stop = made["FRAMES"], made["COUNTS"][: len(segment.ids)], 0
            edges = np.concatenate([[0], counts.cumsum()]) * hop
            words: list[Word] = []
            if timeline:
                words = timeline.completed_by(index, segment, (position + edges) / rate)
            while (start := stop) < len(frames):
                stop = min(start + next(sizes), len(frames))
                padded_stop = start + bucket(stop - start, WINDOW_BUCKETS)
                inputs = steps.vocoder_inputs(segment, index, frames, start, padded_stop)
                wave = self._run("vocoder", inputs, "WAVE")["WAVE"][: (stop - start) * hop]
                wave = self._shaped(wave, start * hop, segment, counts)
                if ended := stop == len(frames):
                    wave = np.pad(wave, (0, round(segment.pause_s * rate)))
                position += len(wave)
                yield Chunk(wave, ended and index == len(segments) - 1, words if not start else ())

    def _shaped(
        self, wave: Samples, start: int, segment: Segment, counts: NDArray[np.int32]
    ) -> Samples:
        """Each word's volume, and a fade at the segment's ends, which could otherwise click."""
        hop, position = self.manifest.hop_samples, np.arange(start, start + len(wave))
        from_edge = np.minimum(position, counts.sum() * hop - 1 - position)
        gain = np.minimum(from_edge / (FADE_S * self.manifest.sample_rate), 1)
        volumes = np.repeat([word.style.volume for word in segment.words], counts)
        if (volumes != 1).any():
            gain *= np.interp(position / hop - 0.5, np.arange(len(volumes)), volumes)
        shaped: Samples = wave * gain.astype(np.float32)
        return limit(shaped) if volumes.max() > 1 else shaped

    def _run(self, part: str, inputs: Arrays, *outputs: str) -> Arrays:
        return run_row(self._call, f"{self.manifest.pipeline}_{part}", inputs, *outputs)
