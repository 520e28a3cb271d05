"""piper-tts and Kokoro-82M, as the peers to measure against. The product never runs these."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache

import onnxruntime
from piper import PiperVoice

from affetto_benchmarks.load import Measurement
from affetto_client import Audio


@dataclass(frozen=True)
class Arrangement:
    processes: int
    threads: int


def arrangements() -> list[Arrangement]:
    """Return the ways to spread a peer over the cores that this process may use."""
    cores = len(os.sched_getaffinity(0))
    even = [(cores // threads, threads) for threads in range(1, cores + 1) if cores % threads == 0]
    return [Arrangement(*pair) for pair in dict.fromkeys([*even, (cores, cores)])]


Sentences = Callable[[str], Iterator[Audio]]


@dataclass(frozen=True)
class Peer:
    name: str
    voice: str
    """Piper's graph, or one of Kokoro's voices."""

    def speak(self, text: str, seed: int = 0) -> Audio:
        """Neither peer takes the seed: Piper draws its own, and Kokoro has one take."""
        return Audio.join(_loaded(self, len(os.sched_getaffinity(0)))(text))


def find_peers(piper_voice: str | None, kokoro_voice: str | None) -> list[Peer]:
    """Fetch the voices that are given. Torch is imported late, since the peers need none."""
    peers = []
    if piper_voice is not None:
        from affetto_models.pipelines.dets.piper_voice import find_voice

        peers.append(Peer("piper", str(find_voice(piper_voice).graph)))
    if kokoro_voice is not None:
        from affetto_training.teacher.kokoro import styles

        styles(kokoro_voice)
        peers.append(Peer("kokoro", kokoro_voice))
    return peers


def _piper(graph: str, threads: int) -> Sentences:
    """This uses Piper's defaults, which scale each sentence to full level."""
    voice, options = PiperVoice.load(graph), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    voice.session = onnxruntime.InferenceSession(graph, options)
    return lambda text: (Audio(c.audio_float_array, c.sample_rate) for c in voice.synthesize(text))


def _kokoro(voice: str, threads: int) -> Sentences:
    """This runs its published fp32 graph, behind our own text front end."""
    from affetto_training.corpus.phonemes import phonemes_of
    from affetto_training.teacher.kokoro import SAMPLE_RATE, Kokoro, tokens
    from affetto_training.teacher.languages import language_of

    model, language = Kokoro(threads), language_of(voice)
    return lambda text: (
        Audio(model.speak(tokens(phonemes, language)[0], voice), SAMPLE_RATE)
        for phonemes in phonemes_of(text, language)
    )


@cache
def _loaded(peer: Peer, threads: int) -> Sentences:
    return {"piper": _piper, "kokoro": _kokoro}[peer.name](peer.voice, threads)


class PeerPool:
    """Loaded and warm worker processes. The peer is called directly, with no network in between."""

    def __init__(self, peer: Peer, arrangement: Arrangement, text: str) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._job = peer, arrangement.threads, text
        self._workers = [ProcessPoolExecutor(1, spawn) for _ in range(arrangement.processes)]
        self.drive(1.0, Measurement())

    def drive(self, seconds: float, into: Measurement) -> None:
        futures = [worker.submit(_loop, *self._job, seconds) for worker in self._workers]
        parts = [future.result() for future in futures]
        # The mean, so that a worker which finishes early does not count as idle against it.
        into.wall_s += sum(part.wall_s for part in parts) / len(parts)
        for part in parts:
            into.first_audio_s += part.first_audio_s
            into.between_chunks_s += part.between_chunks_s
            into.audio_s += part.audio_s
            into.usage.by_process_s += part.usage.by_process_s

    def close(self) -> None:
        for worker in self._workers:
            worker.shutdown()


def _loop(peer: Peer, threads: int, text: str, seconds: float) -> Measurement:
    sentences, measurement = _loaded(peer, threads), Measurement()
    begun, cpu_s = time.perf_counter(), time.process_time()
    while (started := time.perf_counter()) < begun + seconds:
        arrivals, audio_s = [], 0.0
        for chunk in sentences(text):
            arrivals.append(time.perf_counter())
            audio_s += chunk.seconds
        measurement.record(started, arrivals, audio_s)
    measurement.wall_s = time.perf_counter() - begun
    measurement.usage.by_process_s.update({peer.name: time.process_time() - cpu_s})
    return measurement
