"""A public model of live conversion. It owns each session, from its start to its end."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from affetto_server.common import generations, metrics
from affetto_server.common.request_log import Record
from affetto_server.pipelines.shared.runner import Chunk, LiveStream, Runner
from affetto_server.runtime import triton
from affetto_server.runtime.delivery import Delivery
from affetto_server.runtime.front import Exchange, Front
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.limits import MAX_LIVE_BACKLOG_S, MAX_PCM_PEAK
from affetto_spec.metrics import outcome_of
from affetto_spec.shared.mel import HOP_SAMPLES, SAMPLE_RATE

SWEEP_EVERY_S = 0.25
MAX_WAITING_CHUNKS = 4096


@dataclass
class Session:
    """A thread of its own keeps its chunks in order, and lets streams share a batch."""

    opening: Arrays
    stream: LiveStream
    delivery: Delivery
    record: Record
    held: ExitStack
    worker: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    heard_at: float = field(default_factory=time.monotonic)
    chunks_received: int = 0
    chunks_answered: int = 0
    samples_received: int = 0
    samples_answered: int = 0
    failure: AffettoError | None = None
    outcome: str = "cancelled"
    """It stays so if the caller leaves without ending the stream."""


class LiveFront(Front):
    """A session has one timeout, which is the idle time of this model's sequences.

    Triton forgets an idle sequence without telling the model, so a thread here ends the session.
    """

    def initialize(self, args: triton.Arguments) -> None:
        super().initialize(args)
        self._idle_s = self.service.config.sequence_batching.max_sequence_idle_microseconds / 1e6
        self._sessions: dict[int, Session] = {}
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self.service.metric("live_streams")
        self._sweeper = threading.Thread(target=self._sweep)
        self._sweeper.start()

    def finalize(self) -> None:
        self._stopping.set()
        self._sweeper.join()
        for session in self._sessions.values():
            session.worker.shutdown()
        super().finalize()

    def rehearse(self, runner: Runner, inputs: Arrays) -> None:
        runner.open_stream({}).push(inputs["PCM"], last=True)

    def take(self, exchange: Exchange) -> None:
        with self._lock:
            try:
                if exchange.ticket.abandon:
                    return self.finish(exchange, None)
                pcm = _checked(exchange.inputs["PCM"])
                start = exchange.sequence.start
                session = self._start(exchange) if start else self._continue(exchange)
                backlog = session.samples_received + len(pcm) - session.samples_answered
                waiting = session.chunks_received - session.chunks_answered
                if backlog > MAX_LIVE_BACKLOG_S * SAMPLE_RATE or waiting >= MAX_WAITING_CHUNKS:
                    raise InvalidArgumentError(
                        f"PCM puts over {MAX_LIVE_BACKLOG_S:g} s or {MAX_WAITING_CHUNKS} chunks "
                        "in the queue; wait for answers"
                    )
                # Only audio keeps a stream alive, since only that reaches the inner sequence.
                if session.samples_received % HOP_SAMPLES + len(pcm) >= HOP_SAMPLES:
                    session.heard_at = time.monotonic()
                session.samples_received += len(pcm)
                session.chunks_received += 1
                session.worker.submit(self._convert, session, exchange, pcm)
            finally:
                if exchange.sequence.end:
                    self._end(exchange.sequence.id)
        return None

    def _start(self, exchange: Exchange) -> Session:
        sequence, runner = exchange.sequence.id, self.runner()
        if sequence in self._sessions and not self._sessions[sequence].failure:
            raise InvalidArgumentError(
                "this sequence is live; end it first, or start with another id"
            )
        self._end(sequence)
        self.check_inputs(exchange, runner.manifest)
        opening = {name: x for name, x in exchange.inputs.items() if name != "PCM"}
        with ExitStack() as held:
            generations.enter(held, runner.manifest.generation)
            if exchange.counted:
                held.enter_context(self.service.admission.slot())
                self.service.count_while(held, "live_streams")
            delivery = Delivery(opening, exchange.outputs, runner.manifest.sample_rate, True)
            stream = runner.open_stream(opening)
            held.callback(stream.close)
            record = replace(exchange.record, input_bytes=0)
            session = Session(opening, stream, delivery, record, held.pop_all())
        if exchange.counted:
            session.held.callback(lambda: record.write(session.outcome))
        self._sessions[sequence] = session
        return session

    def _continue(self, exchange: Exchange) -> Session:
        if (session := self._sessions.get(exchange.sequence.id)) is None:
            raise InvalidArgumentError(
                "this sequence is not live: it was never started, its start was "
                f"refused, or it sent no audio for {self._idle_s:g} s"
            )
        for name in exchange.inputs.keys() - {"PCM"}:
            if name not in session.opening or exchange.inputs[name] != session.opening[name]:
                raise InvalidArgumentError(f"{name} cannot change after a stream's start")
        return session

    def _convert(self, session: Session, exchange: Exchange, pcm: Samples) -> None:
        last, record = exchange.sequence.end, session.record
        record.queued_s += exchange.record.elapsed_s
        try:
            try:
                if session.failure:
                    raise session.failure
                wave = session.stream.push(pcm, last)
                session.delivery.add(Chunk(wave, last, warnings=session.stream.take_warnings()))
                record.input_bytes += pcm.nbytes
                record.audio_s += len(pcm) / SAMPLE_RATE
                record.output_bytes = session.delivery.total_bytes
                if record.first_audio_s is None and record.output_bytes:
                    record.first_audio_s = record.elapsed_s
                session.outcome = "ok" if last else session.outcome
            except AffettoError as error:
                session.failure, session.outcome = error, outcome_of(error)
                raise
            finally:
                session.samples_answered += len(pcm)
                session.chunks_answered += 1
                if last or session.failure:
                    session.held.close()  # The slot is then free by the time of the answer.
            exchange.reply.send(session.delivery.take(), last=True)
        except Exception as error:
            self.finish(exchange, error, logged=False)
        else:
            self.finish(exchange, None, logged=False)
            if len(pcm) and exchange.counted:
                self._observe(exchange.record, len(pcm) / SAMPLE_RATE)

    def _observe(self, chunk: Record, audio_s: float) -> None:
        self.progress[0] += 1
        self.service.metric("chunk_seconds").observe(waited_s := chunk.elapsed_s)
        metrics.count_audio(chunk.model, chunk.key, audio_s)
        if waited_s > max(audio_s, HOP_SAMPLES / SAMPLE_RATE):
            self.service.metric("late_chunks_total").inc(1)

    def _end(self, sequence: int) -> None:
        """Release the session once the chunks that it has taken are answered."""
        if session := self._sessions.pop(sequence, None):
            session.worker.submit(session.held.close)
            session.worker.shutdown(wait=False)

    def _sweep(self) -> None:
        while not self._stopping.wait(SWEEP_EVERY_S):
            with self._lock:
                for sequence, session in list(self._sessions.items()):
                    if session.samples_answered < session.samples_received:
                        session.heard_at = time.monotonic()
                    elif time.monotonic() - session.heard_at > self._idle_s:
                        self._end(sequence)


def _checked(pcm: Samples) -> Samples:
    if not np.isfinite(pcm).all():
        raise InvalidArgumentError("PCM has samples that are NaN or infinite")
    if (peak := np.abs(pcm).max(initial=0)) > MAX_PCM_PEAK:
        raise InvalidArgumentError(f"PCM reaches {peak:g}; scale it to between -1 and 1")
    return pcm
