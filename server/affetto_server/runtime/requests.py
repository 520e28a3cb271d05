"""The public models whose every request stands alone, with its audio in one response or many."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from affetto_server.common import generations, metrics
from affetto_server.common.budgets import ByteBudget
from affetto_server.common.run_folder import run_folder
from affetto_server.pipelines.shared.runner import Chunk, Request, Runner
from affetto_server.runtime import triton
from affetto_server.runtime.delivery import Delivery
from affetto_server.runtime.front import Exchange, Front, Service
from affetto_spec.arrays import Arrays
from affetto_spec.errors import CancelledError, InvalidArgumentError
from affetto_spec.limits import MAX_RESPONSE_BYTES, WINDOW_BUCKETS
from affetto_spec.wire import ALLOW_EMPTY_PARAMETER, DEADLINE_PARAMETER

LONG_AUDIO_S = 8.0
"""Past this much audio, a request waits its turn for each chunk, so that short ones go first."""


def _window_frames(service: Service) -> list[int]:
    sizes = [int(size) for size in service.parameters.get("window_frames", "").split()]
    if not all(0 < size <= WINDOW_BUCKETS[-1] for size in sizes):
        raise InvalidArgumentError(f"window_frames must be 1 to {WINDOW_BUCKETS[-1]}")
    return sizes


class RequestFront(Front):
    def initialize(self, args: triton.Arguments) -> None:
        super().initialize(args)
        self._windows = {service: _window_frames(service) for service in (self.service, self.twin)}
        capacity = sum(service.capacity for service in self._windows)
        self._threads = ThreadPoolExecutor(capacity + 1)  # One is for a probe.
        self._turns = ThreadPoolExecutor(
            int(self.service.parameters.get("max_long_calls", capacity))
        )
        self._responses = ByteBudget("whole responses", MAX_RESPONSE_BYTES, run_folder())
        for service in self._windows:
            for name in ("in_flight", "first_audio_seconds", "real_time_factor"):
                service.metric(name)

    def finalize(self) -> None:
        self._threads.shutdown()
        self._turns.shutdown()
        super().finalize()

    def rehearse(self, runner: Runner, inputs: Arrays) -> None:
        for _ in runner.run(Request(inputs, _ignore, WINDOW_BUCKETS[-1:])):
            pass

    def take(self, exchange: Exchange) -> None:
        """Only admit the request, since reading it would hold up those behind it."""
        service, runner = exchange.service, self.runner()
        self.check_inputs(exchange, runner.manifest)
        asked_ms = exchange.parameters.get(DEADLINE_PARAMETER)
        deadline_s = asked_ms / 1000 if isinstance(asked_ms, int) and asked_ms > 0 else None
        with ExitStack() as held:
            generations.enter(held, runner.manifest.generation)
            expect_work: Callable[[float], None] = _ignore
            if exchange.counted:
                expect_work = held.enter_context(service.admission.slot(deadline_s))
                service.count_while(held, "in_flight")
            self._threads.submit(self._answer, exchange, runner, expect_work, held.pop_all())

    def _answer(
        self,
        exchange: Exchange,
        runner: Runner,
        expect_work: Callable[[float], None],
        held: ExitStack,
    ) -> None:
        exchange.record.queued_s = exchange.record.elapsed_s
        try:
            with held:  # It closes before the caller has the answer, so the slot is free by then.
                self._serve(exchange, runner, expect_work)
        except Exception as error:
            self.finish(exchange, error)
        else:
            self.finish(exchange, None)

    def _serve(
        self, exchange: Exchange, runner: Runner, expect_work: Callable[[float], None]
    ) -> None:
        reply, record, rate = exchange.reply, exchange.record, runner.manifest.sample_rate
        streaming, windows = exchange.service.streaming, self._windows[exchange.service]
        if self._local_turns and self._local_turns.crowded:
            windows = windows[-1:]  # A short opening costs a call more.
        delivery = Delivery(exchange.inputs, exchange.outputs, rate, streaming)
        allow_empty = exchange.parameters.get(ALLOW_EMPTY_PARAMETER) is True
        request = Request(exchange.inputs, expect_work, windows, delivery.timed, allow_empty)
        chunks, held_back_s = runner.run(request), 0.0
        with closing(chunks), self._responses.share() as hold:
            while not reply.is_cancelled():
                asked_s = record.elapsed_s
                delivery.add(chunk := self._next(chunks, exchange))
                made_s, audio_s = record.elapsed_s, len(chunk.samples) / rate
                record.output_bytes = delivery.total_bytes
                if not streaming:
                    hold(delivery.total_bytes)
                if streaming or chunk.last:
                    reply.send(delivery.take(), chunk.last)
                if exchange.counted:
                    self._observe(exchange, made_s - held_back_s, made_s - asked_s, chunk, audio_s)
                if chunk.last:
                    return
                held_back_s += record.elapsed_s - made_s
        raise CancelledError("the request was cancelled")

    def _next(self, chunks: Iterator[Chunk], exchange: Exchange) -> Chunk:
        """Long requests queue here, in order. At the stages, short ones would queue behind them."""
        if exchange.record.audio_s < LONG_AUDIO_S:
            return next(chunks)
        asked = time.monotonic()

        def in_turn() -> Chunk:
            exchange.record.queued_s += time.monotonic() - asked
            return next(chunks)

        return self._turns.submit(in_turn).result()

    def _observe(
        self, exchange: Exchange, at_s: float, took_s: float, chunk: Chunk, audio_s: float
    ) -> None:
        """`at_s` is when the chunk was made, less any time spent waiting for the reader."""
        record, service = exchange.record, exchange.service
        self.progress[0] += 1
        metrics.count_audio(service.name, record.key, audio_s)
        if chunk.language:
            record.voice = chunk.voice
            metrics.metric("language_requests_total", language=chunk.language).inc(1)
        if record.first_audio_s is not None:
            service.metric("chunk_seconds").observe(took_s)
            if at_s - record.first_audio_s > record.audio_s:
                service.metric("late_chunks_total").inc(1)
        elif service.streaming or chunk.last:
            record.first_audio_s = at_s
            service.metric("first_audio_seconds").observe(at_s)
        record.audio_s += audio_s
        if chunk.last:
            service.metric("real_time_factor").observe(at_s / max(record.audio_s, 1e-3))


def _ignore(work: float) -> None:
    """A probe has no deadline."""
