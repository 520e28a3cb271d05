"""The public `dualvc_stream` model. It owns each session, from its start to its end or timeout."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np

from affetto_server import draining, triton
from affetto_server.delivery import Delivery
from affetto_server.front import Front
from affetto_server.pipelines import Chunk, Turn
from affetto_server.pipelines.dualvc import Conversion
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.errors import AffettoError, CancelledError, InvalidArgumentError
from affetto_spec.limits import MAX_PCM_PEAK, MAX_SOURCE_S
from affetto_spec.mel import HOP_SAMPLES, SAMPLE_RATE

SWEEP_EVERY_S = 0.25


class Session:
    """A thread of its own keeps its chunks in order, and lets streams share a batch."""

    def __init__(
        self, opening: Arrays, conversion: Conversion, delivery: Delivery, held: ExitStack
    ) -> None:
        self.opening, self.delivery = opening, delivery
        self.conversion, self.held, self.worker = conversion, held, ThreadPoolExecutor(1)
        self.received = self.answered = 0
        self.heard_at = time.monotonic()
        self.failure: AffettoError | None = None

    def release(self) -> None:
        """Once the chunks that it has taken are answered."""
        self.worker.submit(self.held.close)
        self.worker.shutdown(wait=False)


class LiveFront(Front):
    def initialize(self, args: triton.Arguments) -> None:
        super().initialize(args)
        batching = json.loads(args["model_config"])["sequence_batching"]
        self._idle_s = int(batching["max_sequence_idle_microseconds"]) / 1e6
        self._sessions: dict[int, Session] = {}
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self.metric("live_streams")
        self._sweeper = threading.Thread(target=self._sweep)
        self._sweeper.start()

    def finalize(self) -> None:
        self._stopping.set()
        self._sweeper.join()
        for session in self._sessions.values():
            session.worker.shutdown()
        super().finalize()

    def take(self, request: triton.Request, sender: Any) -> None:
        turn, inputs = triton.turn_of(request), triton.inputs_of(request)
        with self._lock:
            try:
                pcm = _checked(inputs.pop("PCM"))
                session = (
                    self._start(turn, inputs, request.requested_output_names())
                    if turn.start
                    else self._continue(turn, inputs)
                )
                if session.received + len(pcm) - session.answered > MAX_SOURCE_S * SAMPLE_RATE:
                    raise InvalidArgumentError(
                        f"PCM puts over {MAX_SOURCE_S:g} s in the queue; wait for answers"
                    )
                # Only audio keeps a stream alive, since only that reaches the inner sequence.
                if session.received % HOP_SAMPLES + len(pcm) >= HOP_SAMPLES:
                    session.heard_at = time.monotonic()
                session.received += len(pcm)
                session.worker.submit(
                    self._convert, session, sender, pcm, turn.end, time.monotonic()
                )
            finally:
                if turn.end:
                    self._end(turn.sequence)

    def _start(self, turn: Turn, inputs: Arrays, outputs: list[str]) -> Session:
        if turn.sequence in self._sessions and not self._sessions[turn.sequence].failure:
            raise InvalidArgumentError(
                f"sequence {turn.sequence} is live; end it first, or start with another id"
            )
        self._end(turn.sequence)
        opening, (manifest, call) = {name: x.copy() for name, x in inputs.items()}, self.weights()
        with ExitStack() as held:
            draining.enter(held, manifest.generation)
            held.enter_context(self.admission.slot())
            delivery = Delivery(inputs, outputs, manifest.sample_rate, streamed=True)
            conversion = Conversion(manifest, call, "streaming", inputs)
            self.count_while(held, "live_streams")
            held.callback(conversion.close)
            session = self._sessions[turn.sequence] = Session(
                opening, conversion, delivery, held.pop_all()
            )
        return session

    def _continue(self, turn: Turn, inputs: Arrays) -> Session:
        if (session := self._sessions.get(turn.sequence)) is None:
            raise InvalidArgumentError(
                f"sequence {turn.sequence} is not live: it was never started, its start was "
                f"refused, or it sent no audio for {self._idle_s:g} s"
            )
        for name, value in inputs.items():
            if name not in session.opening or value.item() != session.opening[name].item():
                raise InvalidArgumentError(f"{name} cannot change after a stream's start")
        return session

    def _convert(
        self, session: Session, sender: Any, pcm: Samples, last: bool, arrived: float
    ) -> None:
        def answer() -> Arrays:
            try:
                if session.failure:
                    raise session.failure
                if sender.is_cancelled():
                    raise CancelledError("the stream was cancelled")
                session.delivery.add(Chunk(session.conversion.push(pcm, last), last))
                return session.delivery.take()
            except AffettoError as error:
                session.failure = error
                raise
            finally:
                session.answered += len(pcm)
                if last or session.failure:
                    session.held.close()  # Before the answer, so that its slot is free by then.

        self.finish(sender, answer)
        waited_s, audio_s = time.monotonic() - arrived, len(pcm) / SAMPLE_RATE
        if len(pcm) and not session.failure:
            self.metric("chunk_seconds").observe(waited_s)
            self.metric("audio_seconds_total").inc(audio_s)
            if waited_s > max(audio_s, HOP_SAMPLES / SAMPLE_RATE):
                self.metric("late_chunks_total").inc(1)

    def _end(self, sequence: int) -> None:
        if session := self._sessions.pop(sequence, None):
            session.release()

    def _sweep(self) -> None:
        while not self._stopping.wait(SWEEP_EVERY_S):
            with self._lock:
                for sequence, session in list(self._sessions.items()):
                    if session.answered < session.received:
                        session.heard_at = time.monotonic()
                    elif time.monotonic() - session.heard_at > self._idle_s:
                        self._end(sequence)


def _checked(pcm: Samples) -> Samples:
    if not np.isfinite(pcm).all():
        raise InvalidArgumentError("PCM has samples that are NaN or infinite")
    if (peak := np.abs(pcm).max(initial=0)) > MAX_PCM_PEAK:
        raise InvalidArgumentError(f"PCM reaches {peak:g}; scale it to between -1 and 1")
    return pcm.copy()  # The tensor is a view of memory that the request owns.
