"""The streaming loop: a segment to audio in one call, or in windows where it must come sooner."""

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
from affetto_server.windows import Window
from affetto_spec.arrays import Arrays, Samples, limit
from affetto_spec.pipelines import Manifest
from affetto_spec.wire import Word

FADE_S = 0.005


class Speaker:
    def __init__(self, steps: type[Steps], manifest: Manifest, call: Call) -> None:
        self._steps, self.manifest, self._call = steps, manifest, call
        self._phonemizer = Phonemizer(manifest.espeak_voice, manifest.phoneme_ids, steps.max_tokens)
        self._fade = np.linspace(
            0, 1, round(FADE_S * manifest.sample_rate), False, dtype=np.float32
        )

    def __call__(self, order: Order) -> Iterator[Chunk]:
        request = parse_request(order.inputs, self.manifest, self._steps.honoured)
        script = read_script(request.text, self.manifest.espeak_voice.startswith("en"))
        styles = {word.style for passage in script.passages for word in passage.spoken}
        check_styles(styles, request, self.manifest, self._steps.honoured + self._steps.in_ssml)
        locate = order.timed or len(request.intensity) > 1 or len(styles) > 1
        segments = self._phonemizer.read(script.passages, locate)
        sizes = itertools.chain(order.windows, itertools.repeat(order.windows[-1]))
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
            inputs = steps.sentence_inputs(segment, index, size := next(sizes))
            made = self._run("sentence", inputs, "WAVE", "COUNTS", "ALL_FRAMES")
            counts, wave, stop = made["COUNTS"][: len(segment.ids)], made["WAVE"], 0
            total, words = int(counts.sum()), list[Word]()
            if timeline:
                edges = np.concatenate([[0], counts.cumsum()]) * hop
                words = timeline.completed_by(index, segment, (position + edges) / rate)
            while (start := stop) < total:
                stop = min(start + (next(sizes) if start else size), total)
                if start:
                    window = Window(request.seed, index, start, stop).padded()
                    inputs = steps.vocoder_inputs(segment, made["ALL_FRAMES"], window)
                    wave = self._run("vocoder", inputs, "WAVE")["WAVE"]
                volumes = [request.volume * word.style.volume for word in segment.words]
                wave = self._shaped(wave[: (stop - start) * hop], start, volumes, counts)
                if ended := stop == total:
                    wave = np.concatenate(
                        [wave, np.zeros(round(segment.pause_s * rate), np.float32)]
                    )
                position += len(wave)
                yield Chunk(wave, ended and index == len(segments) - 1, words if not start else ())

    def _shaped(
        self, wave: Samples, start: int, volumes: list[float], counts: NDArray[np.int32]
    ) -> Samples:
        """Each token's volume, and a fade at the segment's ends, which could otherwise click."""
        hop, fade = self.manifest.hop_samples, self._fade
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

    def _run(self, part: str, inputs: Arrays, *outputs: str) -> Arrays:
        return run_row(self._call, f"{self.manifest.pipeline}_{part}", inputs, *outputs)
