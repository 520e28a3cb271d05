"""piper-tts itself, as the peer to measure against. The product never runs this."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import onnxruntime
from piper import PiperVoice, SynthesisConfig

from affetto_benchmarks.load import Measurement
from affetto_client import Audio


@dataclass(frozen=True)
class Arrangement:
    processes: int
    threads: int


def arrangements() -> list[Arrangement]:
    """The ways to spread Piper over the cores that this process may use."""
    cores = len(os.sched_getaffinity(0))
    even = [(cores // threads, threads) for threads in range(1, cores + 1) if cores % threads == 0]
    return [Arrangement(*pair) for pair in dict.fromkeys([*even, (cores, cores)])]


@cache
def _voice(graph: Path, threads: int) -> PiperVoice:
    voice, options = PiperVoice.load(graph), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    voice.session = onnxruntime.InferenceSession(graph, options)
    return voice


def speak(graph: Path, text: str, speaker: int = 0) -> Audio:
    """With Piper's defaults, which scale each sentence to full level."""
    voice = _voice(graph, len(os.sched_getaffinity(0)))
    settings = SynthesisConfig(speaker_id=speaker if voice.config.num_speakers > 1 else None)
    chunks = voice.synthesize(text, settings)
    return Audio.join(Audio(chunk.audio_float_array, chunk.sample_rate) for chunk in chunks)


class PiperPool:
    """Loaded and warm worker processes. Piper is called directly, with no network in between."""

    def __init__(self, graph: Path, arrangement: Arrangement, text: str) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._job = graph, arrangement.threads, text
        self._workers = [ProcessPoolExecutor(1, spawn) for _ in range(arrangement.processes)]
        self.drive(1.0, Measurement())

    def drive(self, seconds: float, into: Measurement) -> None:
        futures = [worker.submit(_loop, *self._job, seconds) for worker in self._workers]
        parts = [future.result() for future in futures]
        # The mean, so that a worker which finishes early does not count as idle against Piper.
        into.wall_s += sum(part.wall_s for part in parts) / len(parts)
        for part in parts:
            into.first_audio_s += part.first_audio_s
            into.between_chunks_s += part.between_chunks_s
            into.audio_s += part.audio_s

    def close(self) -> None:
        for worker in self._workers:
            worker.shutdown()


def _loop(graph: Path, threads: int, text: str, seconds: float) -> Measurement:
    voice, measurement = _voice(graph, threads), Measurement()
    begun = time.perf_counter()
    while (started := time.perf_counter()) < begun + seconds:
        arrivals, audio_s = [], 0.0
        for chunk in voice.synthesize(text):
            arrivals.append(time.perf_counter())
            audio_s += len(chunk.audio_float_array) / chunk.sample_rate
        measurement.record(started, arrivals, audio_s)
    measurement.wall_s = time.perf_counter() - begun
    return measurement
