"""The public models: admission, cancellation, errors and metrics."""

import json
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from affetto_server import draining, metrics, triton
from affetto_server.admission import Admission, RefusalError
from affetto_server.delivery import Delivery
from affetto_server.housekeeping import keep_tidy
from affetto_server.pipelines import Call, Chunk, Order, Turn, producer_for
from affetto_server.run_folder import run_folder
from affetto_spec.arrays import Arrays
from affetto_spec.errors import AffettoError, CancelledError, InvalidArgumentError
from affetto_spec.limits import WINDOW_BUCKETS
from affetto_spec.metrics import OUTCOMES
from affetto_spec.pipelines import MANIFEST, Manifest, inner_name
from affetto_spec.wire import DEADLINE_PARAMETER, STREAM_SUFFIX

# Triton 2.51 can crash when a stream that sent the `triton_grpc_error` header fails before the
# gRPC thread has finished taking the request in. With no delay, about 1 error in 40 did.
STREAM_ERROR_DELAY_S = 0.05
CAUSES = {"INVALID_ARGUMENT": "invalid", "CANCELLED": "cancelled"}


class Front(ABC):
    """Answers from worker threads through each request's response sender.

    Triton allows that for unary models too, so one process serves many requests at once, where
    returning responses from `execute` would take a process for each.
    """

    def initialize(self, args: triton.Arguments) -> None:
        self.name = args["model_name"]
        self.streaming = self.name.endswith(STREAM_SUFFIX)
        self._folder = Path(args["model_repository"]).parent / self.name.removesuffix(STREAM_SUFFIX)
        self.parameters = triton.parameters_of(args)
        self.capacity = int(self.parameters["max_requests"])
        self.admission = Admission(self.name, self.capacity, run_folder())
        self._read = lru_cache(1)(self._read_weights)
        # A series that first appears at 1 would hide that event from Prometheus's rate().
        for outcome in OUTCOMES:
            self.metric("requests_total", outcome=outcome)
        for name in ("audio_seconds_total", "late_chunks_total", "chunk_seconds"):
            self.metric(name)
        self._stop_tidying = keep_tidy()

    def finalize(self) -> None:
        self._stop_tidying()

    def execute(self, requests: list[triton.Request]) -> None:
        for request in requests:
            sender = request.get_response_sender()
            try:
                self.take(request, sender)
            except Exception as error:
                self._fail(sender, error)

    @abstractmethod
    def take(self, request: triton.Request, sender: Any) -> None:
        """Refuse the request, or hand it to a thread that will call `finish`."""

    def metric(self, name: str, **labels: str) -> Any:
        return metrics.metric(name, model=self.name, **labels)

    def weights(self) -> tuple[Manifest, Call]:
        """The newest, and the way to their stages. A request keeps to those that it began with."""
        return self._read((self._folder / MANIFEST).stat().st_mtime_ns)

    def _read_weights(self, _: int) -> tuple[Manifest, Call]:
        manifest = Manifest.read(self._folder)

        def call(
            model: str, inputs: Arrays, outputs: Sequence[str], turn: Turn | None = None
        ) -> Arrays:
            return triton.call(inner_name(model, manifest.generation), inputs, outputs, turn)

        return manifest, call

    def count_while(self, held: ExitStack, gauge: str) -> None:
        self.metric(gauge).inc(1)
        held.callback(self.metric(gauge).inc, -1)

    def finish(self, sender: Any, work: Callable[[], Arrays]) -> None:
        try:
            final = triton.success(work())
        except Exception as error:  # A request with no final response would hang for ever.
            self._fail(sender, error)
        else:
            sender.send(final, triton.FINAL)
            self.metric("requests_total", outcome="ok").inc(1)

    def _fail(self, sender: Any, raised: Exception) -> None:
        error = raised if isinstance(raised, AffettoError) else self._unexpected(raised)
        cause = (
            error.cause if isinstance(error, RefusalError) else CAUSES.get(error.status, "failed")
        )
        self.metric("requests_total", outcome=cause).inc(1)
        if self.streaming:
            # A stream's errors have no status of their own, so the message carries it.
            response = triton.failure(error.status, f"{error.status}: {error}")
            threading.Timer(STREAM_ERROR_DELAY_S, sender.send, (response, triton.FINAL)).start()
        else:
            sender.send(triton.failure(error.status, str(error)), triton.FINAL)

    def _unexpected(self, error: Exception) -> AffettoError:
        """The log gets no message, which could quote the caller's text."""
        triton.log_error(
            f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"
        )
        return AffettoError(f"{self.name} failed: {error!r}")


class RequestFront(Front):
    """A model whose every request stands alone, with its audio in one response or in many."""

    def initialize(self, args: triton.Arguments) -> None:
        super().initialize(args)
        self._manifest, call = self.weights()
        self._produce = producer_for(self._manifest, call)
        self._windows = [int(size) for size in self.parameters.get("window_frames", "").split()]
        if not all(0 < size <= WINDOW_BUCKETS[-1] for size in self._windows):
            raise InvalidArgumentError(f"window_frames must be 1 to {WINDOW_BUCKETS[-1]}")
        self._workers = ThreadPoolExecutor(self.capacity)
        for name in ("in_flight", "first_audio_seconds", "real_time_factor"):
            self.metric(name)

    def finalize(self) -> None:
        self._workers.shutdown()
        super().finalize()

    def take(self, request: triton.Request, sender: Any) -> None:
        """Only admits the request: reading it would hold up those behind it."""
        arrived, inputs = time.monotonic(), triton.inputs_of(request)
        manifest, call = self.weights()
        if manifest is not self._manifest:
            self._manifest, self._produce = manifest, producer_for(manifest, call)
        deadline_ms = json.loads(request.parameters()).get(DEADLINE_PARAMETER)
        deadline_s = (
            deadline_ms / 1000 if isinstance(deadline_ms, int) and deadline_ms > 0 else None
        )
        # A file's size says too little of its length, so all sources count alike.
        work = len(inputs["TEXT"].item()) if "TEXT" in inputs else 1
        with ExitStack() as stack:
            draining.enter(stack, manifest.generation)
            stack.enter_context(self.admission.slot(work, deadline_s))
            self.count_while(stack, "in_flight")
            held = stack.pop_all()
        rate, outputs, produce = (
            manifest.sample_rate,
            request.requested_output_names(),
            self._produce,
        )
        # The tensors are views of memory that the request owns.
        inputs = {name: array.copy() for name, array in inputs.items()}

        def serve() -> Arrays:
            with held:
                delivery = Delivery(inputs, outputs, rate, self.streaming)
                chunks = produce(Order(inputs, self._windows, delivery.timed))
                for chunk in self._measured(chunks, arrived, rate):
                    if sender.is_cancelled():
                        raise CancelledError("the request was cancelled")
                    delivery.add(chunk)
                    if self.streaming and not chunk.last:
                        sender.send(triton.success(delivery.take()))
                return delivery.take()

        self._workers.submit(self.finish, sender, serve)

    def _measured(self, chunks: Iterator[Chunk], arrived: float, rate: int) -> Iterator[Chunk]:
        """Each chunk is counted after it is sent, so that counting delays no audio."""
        audio_s, first, previous = 0.0, None, arrived
        for chunk in chunks:
            now = time.monotonic()
            yield chunk
            if first is None and (self.streaming or chunk.last):
                self.metric("first_audio_seconds").observe((first := now) - arrived)
            elif first is not None:
                self.metric("chunk_seconds").observe(now - previous)
                if now - first > audio_s:
                    self.metric("late_chunks_total").inc(1)
            audio_s, previous = audio_s + len(chunk.samples) / rate, now
        self.metric("audio_seconds_total").inc(audio_s)
        self.metric("real_time_factor").observe((previous - arrived) / max(audio_s, 1e-3))
