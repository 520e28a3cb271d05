"""The public models whose every request stands alone, with its audio in one response or many."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from affetto_server.common import draining
from affetto_server.common.budgets import ByteBudget
from affetto_server.common.run_folder import run_folder
from affetto_server.pipelines.shared.runner import Chunk, Request, Runner
from affetto_server.runtime import triton
from affetto_server.runtime.delivery import Delivery
from affetto_server.runtime.front import Exchange, Front
from affetto_server.runtime.pacing import Pacer, record_receipt
from affetto_spec.arrays import Arrays
from affetto_spec.errors import CancelledError, InvalidArgumentError
from affetto_spec.limits import MAX_RESPONSE_BYTES, MAX_UPLOADED_BYTES, WINDOW_BUCKETS
from affetto_spec.wire import (
    ALLOW_EMPTY_PARAMETER,
    BYTES_READ_PARAMETER,
    DEADLINE_PARAMETER,
    STREAM_KEY_PARAMETER,
)

LONG_AUDIO_S = 8.0
"""Past this much audio, a request waits its turn for each chunk, so that short ones go first."""


class RequestFront(Front):
    def initialize(self, args: triton.Arguments) -> None:
        super().initialize(args)
        self._windows = [int(size) for size in self.parameters.get("window_frames", "").split()]
        if not all(0 < size <= WINDOW_BUCKETS[-1] for size in self._windows):
            raise InvalidArgumentError(f"window_frames must be 1 to {WINDOW_BUCKETS[-1]}")
        self._threads = ThreadPoolExecutor(self.capacity + 1)  # One is for a probe.
        self._turns = ThreadPoolExecutor(int(self.parameters.get("max_long_calls", self.capacity)))
        self._uploads = ByteBudget("uploads", MAX_UPLOADED_BYTES, run_folder())
        self._responses = ByteBudget("whole responses", MAX_RESPONSE_BYTES, run_folder())
        for name in ("in_flight", "first_audio_seconds", "real_time_factor"):
            self.metric(name)

    def finalize(self) -> None:
        self._threads.shutdown()
        self._turns.shutdown()
        super().finalize()

    def take(self, exchange: Exchange) -> None:
        """Only admit the request, since reading it would hold up those behind it."""
        parameters, runner = exchange.parameters, self.runner()
        if self.streaming and BYTES_READ_PARAMETER in parameters:
            record_receipt(parameters.get(STREAM_KEY_PARAMETER), parameters[BYTES_READ_PARAMETER])
            exchange.sender.send(flags=triton.FINAL)
            return
        self.check_inputs(exchange, runner.manifest)
        asked_ms = parameters.get(DEADLINE_PARAMETER)
        deadline_s = asked_ms / 1000 if isinstance(asked_ms, int) and asked_ms > 0 else None
        with ExitStack() as held:
            draining.enter(held, runner.manifest.generation)
            expect_work: Callable[[float], None] = _ignore
            if not exchange.probe:
                expect_work = held.enter_context(self.admission.slot(deadline_s))
                held.enter_context(self._uploads.share())(exchange.record.input_bytes)
                self.count_while(held, "in_flight")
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
            with held:  # It closes before the last response, so that the slot is free by then.
                outputs = self._serve(exchange, runner, expect_work)
            self.succeed(exchange, outputs)
        except Exception as error:
            self.fail(exchange, error)

    def _serve(
        self, exchange: Exchange, runner: Runner, expect_work: Callable[[float], None]
    ) -> Arrays:
        """Send all chunks of a stream but the last, and return the last response's outputs."""
        sender, record, rate = exchange.sender, exchange.record, runner.manifest.sample_rate
        delivery = Delivery(exchange.inputs, exchange.outputs, rate, self.streaming)
        allow_empty = exchange.parameters.get(ALLOW_EMPTY_PARAMETER) is True
        request = Request(exchange.inputs, expect_work, self._windows, delivery.timed, allow_empty)
        pacer = Pacer(exchange.parameters.get(STREAM_KEY_PARAMETER), sender.is_cancelled)
        chunks, held_back_s = runner.run(request), 0.0
        with closing(chunks), closing(pacer), self._responses.share() as hold:
            while True:
                asked_s = record.elapsed_s
                chunk = self._next(chunks, exchange)
                if sender.is_cancelled():
                    raise CancelledError("the request was cancelled")
                delivery.add(chunk)
                made_s, audio_s = record.elapsed_s, len(chunk.samples) / rate
                record.output_bytes = delivery.total_bytes
                if self.streaming:
                    pacer.wait_to_send(delivery.waiting_bytes, audio_s)
                    if not chunk.last:
                        sender.send(triton.success(delivery.take()))
                else:
                    hold(delivery.total_bytes)
                if not exchange.probe:
                    self._observe(exchange, made_s - held_back_s, made_s - asked_s, chunk, audio_s)
                held_back_s += record.elapsed_s - made_s
                if chunk.last:
                    return delivery.take()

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
        record = exchange.record
        self.progress[0] += 1
        if record.first_audio_s is not None:
            self.metric("chunk_seconds").observe(took_s)
            if at_s - record.first_audio_s > record.audio_s:
                self.metric("late_chunks_total").inc(1)
        elif self.streaming or chunk.last:
            record.first_audio_s = at_s
            self.metric("first_audio_seconds").observe(at_s)
        record.audio_s += audio_s
        if chunk.last:
            self.metric("audio_seconds_total").inc(record.audio_s)
            self.metric("real_time_factor").observe(at_s / max(record.audio_s, 1e-3))


def _ignore(work: float) -> None:
    """A probe has no deadline."""
