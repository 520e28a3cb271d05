"""What every public model does: it keeps the newest weights, answers, counts and logs."""

import logging
import os
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from affetto_frontend.isolation import Workers
from affetto_server.common import metrics, request_log
from affetto_server.common.run_folder import (
    PROBE_PARAMETER,
    progress_of,
    run_folder,
)
from affetto_server.pipelines import runner_class
from affetto_server.pipelines.shared.runner import Runner
from affetto_server.runtime import triton
from affetto_server.runtime.admission import Admission
from affetto_server.runtime.housekeeping import keep_tidy
from affetto_spec.arrays import Arrays
from affetto_spec.capabilities import objection
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.limits import MAX_INPUT_BYTES, MAX_SMALL_INPUT_BYTES
from affetto_spec.manifest import MANIFEST, Manifest, inner_name
from affetto_spec.metrics import OUTCOMES, outcome_of
from affetto_spec.pipelines import PIPELINES
from affetto_spec.stages import SequenceFlags
from affetto_spec.wire import DELIVERY_INPUTS, STREAM_SUFFIX

# Triton 2.51 can crash when a stream that sent the `triton_grpc_error` header fails before the
# gRPC thread has finished taking the request in. With no delay, about 1 error in 40 did.
STREAM_ERROR_DELAY_S = 0.05


@dataclass(frozen=True)
class Exchange:
    """This is one request, with the way to answer it."""

    inputs: Arrays
    outputs: list[str]
    parameters: dict[str, Any]
    sequence: SequenceFlags
    sender: Any
    record: request_log.Record
    probe: bool
    """The supervisor's probes are neither limited, counted nor logged."""


class Front(ABC):
    """Answers from worker threads through each request's response sender.

    Triton allows that for unary models too, so one process serves many requests at once, where
    returning responses from `execute` would take a process for each.
    """

    def initialize(self, args: triton.Arguments) -> None:
        self.name = args["model_name"]
        self.streaming = self.name.endswith(STREAM_SUFFIX)
        self.pipeline = PIPELINES[self.name.removesuffix(STREAM_SUFFIX)]
        self.parameters = triton.parameters_of(args)
        self.capacity = int(self.parameters["max_requests"])
        self.admission = Admission(self.name, self.capacity, run_folder())
        self.progress = progress_of(run_folder(), self.name)
        self._repository, self._workers = Path(args["model_repository"]).parent, Workers()
        self._probe_key = folder.name if (folder := run_folder()) else object()
        self._runner = lru_cache(1)(self._load)
        request_log.log.setLevel(os.environ.get(request_log.LEVEL_VARIABLE, "INFO"))
        request_log.log.addHandler(logging.StreamHandler())
        # A series that first appears at 1 would hide that event from Prometheus's rate().
        for outcome in OUTCOMES:
            self.metric("requests_total", outcome=outcome)
        for name in ("audio_seconds_total", "late_chunks_total", "chunk_seconds"):
            self.metric(name)
        self.runner().warm_up()
        self._stop_tidying = keep_tidy()

    def finalize(self) -> None:
        self._stop_tidying()
        self._workers.close()

    def execute(self, requests: list[triton.Request]) -> None:
        for request in requests:
            parameters = triton.request_parameters(request)
            exchange = Exchange(
                {},
                request.requested_output_names(),
                parameters,
                triton.sequence_of(request),
                request.get_response_sender(),
                request_log.Record(request_log.request_id(triton.id_of(request)), self.name),
                parameters.get(PROBE_PARAMETER) == self._probe_key,
            )
            try:
                exchange.inputs.update(triton.inputs_of(request))
                self._weigh(exchange)
                self.take(exchange)
            except Exception as error:
                self.fail(exchange, error)

    @abstractmethod
    def take(self, exchange: Exchange) -> None:
        """Refuse the request, or hand it to a thread that will `succeed` or `fail`."""

    def _weigh(self, exchange: Exchange) -> None:
        """Refuse an input that is too large, and copy the rest out of the request's memory."""
        for name, array in exchange.inputs.items():
            size = len(array.item()) if array.dtype == object else array.nbytes
            exchange.record.input_bytes += size
            if size > (most := MAX_INPUT_BYTES.get(name, MAX_SMALL_INPUT_BYTES)):
                raise InvalidArgumentError(f"{name} has {size} bytes; the limit is {most}")
            exchange.inputs[name] = array.copy()

    def check_inputs(self, exchange: Exchange, manifest: Manifest) -> None:
        """Triton has already checked names, types and shapes against the model's config."""
        named = exchange.inputs.get("VOICE")
        voices = (v for v in manifest.voices if named is None or named.item() == v.encode())
        exchange.record.voice = next(voices, None)
        names = exchange.inputs.keys() - set(DELIVERY_INPUTS)
        if objected := objection(self.pipeline.name, self.pipeline.capabilities, names):
            raise InvalidArgumentError(objected)

    def runner(self) -> Runner:
        """Return the runner of the newest weights. A request keeps the one that it began with."""
        return self._runner((self._repository / self.pipeline.name / MANIFEST).stat().st_mtime_ns)

    def _load(self, _: int) -> Runner:
        manifest = Manifest.read(self._repository / self.pipeline.name)

        def call(
            model: str,
            inputs: Arrays,
            outputs: Sequence[str],
            sequence: SequenceFlags | None = None,
        ) -> Arrays:
            return triton.call(inner_name(model, manifest.generation), inputs, outputs, sequence)

        return runner_class(self.pipeline.name)(manifest, call, self._workers, self._repository)

    def metric(self, name: str, **labels: str) -> Any:
        return metrics.metric(name, model=self.name, **labels)

    def count_while(self, held: ExitStack, gauge: str) -> None:
        self.metric(gauge).inc(1)
        held.callback(self.metric(gauge).inc, -1)

    def succeed(self, exchange: Exchange, outputs: Arrays, logged: bool = True) -> None:
        exchange.sender.send(triton.success(outputs), triton.FINAL)
        self._conclude(exchange, "ok", logged)

    def fail(self, exchange: Exchange, raised: Exception, logged: bool = True) -> None:
        """Every request must get a final response, or its caller would wait for ever."""
        error = raised if isinstance(raised, AffettoError) else self._unexpected(exchange, raised)
        self._conclude(exchange, outcome_of(error), logged)
        if self.streaming:
            # A stream's errors have no status of their own, so the message carries it.
            final = triton.failure(error.status, f"{error.status}: {error}"), triton.FINAL
            threading.Timer(STREAM_ERROR_DELAY_S, exchange.sender.send, final).start()
        else:
            exchange.sender.send(triton.failure(error.status, str(error)), triton.FINAL)

    def _conclude(self, exchange: Exchange, outcome: str, logged: bool) -> None:
        if not exchange.probe:
            self.metric("requests_total", outcome=outcome).inc(1)
            if logged:
                exchange.record.write(outcome)

    def _unexpected(self, exchange: Exchange, error: Exception) -> AffettoError:
        """The log gets no message, which could quote the caller's text."""
        where = "".join(traceback.format_tb(error.__traceback__))
        request_log.log.error("%s raised %s\n%s", exchange.record.id, type(error).__name__, where)
        return AffettoError(f"{self.name} failed: {error!r}")
