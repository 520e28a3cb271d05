"""What every public model does: it keeps the newest weights, answers, counts and logs."""

import logging
import os
import traceback
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from affetto_frontend.isolation import Workers
from affetto_server.common import metrics, request_log, tickets
from affetto_server.common.configs import Config, parameters_of, read_config
from affetto_server.common.housekeeping import keep_tidy
from affetto_server.common.run_folder import progress_of, run_folder
from affetto_server.common.samples import sample_inputs
from affetto_server.pipelines import runner_class
from affetto_server.pipelines.shared.runner import Call, Runner
from affetto_server.runtime import triton
from affetto_server.runtime.admission import Admission, Turns
from affetto_server.runtime.replies import ChannelReply, Reply
from affetto_spec.arrays import Arrays
from affetto_spec.capabilities import objection
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.limits import MAX_INPUT_BYTES, MAX_SMALL_INPUT_BYTES
from affetto_spec.manifest import LOCAL_CALLS, MANIFEST, Manifest, inner_name
from affetto_spec.metrics import OUTCOMES, outcome_of
from affetto_spec.pipelines import PIPELINES
from affetto_spec.stages import SequenceFlags
from affetto_spec.wire import DELIVERY_INPUTS, STREAM_SUFFIX


class Service:
    """One public name, with the limits and the metrics that go by it."""

    def __init__(self, config: Config) -> None:
        self.config, self.name, self.parameters = config, config.name, parameters_of(config)
        self.streaming: bool = config.model_transaction_policy.decoupled
        self.capacity = int(self.parameters["max_requests"])
        self.admission = Admission(self.name, self.capacity, run_folder())
        # A series that first appears at 1 would hide that event from Prometheus's rate().
        for outcome in OUTCOMES:
            self.metric("requests_total", outcome=outcome)
        for name in ("audio_seconds_total", "late_chunks_total", "chunk_seconds"):
            self.metric(name)

    def metric(self, name: str, **labels: str) -> Any:
        return metrics.metric(name, model=self.name, **labels)

    def count_while(self, held: ExitStack, gauge: str) -> None:
        self.metric(gauge).inc(1)
        held.callback(self.metric(gauge).inc, -1)


@dataclass(frozen=True)
class Exchange:
    """One request, with the way to answer it."""

    service: Service
    ticket: tickets.Ticket
    inputs: Arrays
    outputs: list[str]
    parameters: dict[str, Any]
    sequence: SequenceFlags
    reply: Reply
    record: request_log.Record

    @property
    def counted(self) -> bool:
        return not (self.ticket.probe or self.ticket.abandon)


class Front(ABC):
    """Answers from worker threads through each request's response sender.

    Triton allows that for unary models too, so one process serves many requests at once, where
    returning responses from `execute` would take a process for each. A unary speech model also
    serves its `_stream` twin for the door, so that the two share one process.
    """

    def initialize(self, args: triton.Arguments) -> None:
        metrics.reserve_files()
        name, self._repository = args["model_name"], Path(args["model_repository"]).parent
        self.pipeline = PIPELINES[name.removesuffix(STREAM_SUFFIX)]
        self.service = Service(read_config(self._repository / name))
        self.twin = self.service
        if self.pipeline.task == "speech" and not self.service.streaming:
            self.twin = Service(read_config(self._repository / (name + STREAM_SUFFIX)))
        self.progress, self._workers = progress_of(run_folder(), name), Workers()
        self._secret = os.environ.get(tickets.SECRET_VARIABLE)
        self._sockets = Path(os.environ.get(tickets.SOCKETS_VARIABLE, ""))
        at_once = int(self.service.parameters.get(LOCAL_CALLS, 0))
        self._local_turns = Turns(at_once) if at_once else None
        self._runner = lru_cache(1)(self._load)
        request_log.log.setLevel(os.environ.get(request_log.LEVEL_VARIABLE, "INFO"))
        request_log.log.addHandler(logging.StreamHandler())
        (runner := self.runner()).warm_up()
        if self._local_turns:  # This loads the graphs that the model needs, and no others.
            sample = sample_inputs(name, runner.manifest).items()
            self.rehearse(
                runner, {k: np.array([x], object) if isinstance(x, bytes) else x for k, x in sample}
            )
        self._stop_tidying = keep_tidy()

    def finalize(self) -> None:
        self._stop_tidying()
        self._workers.close()

    def execute(self, requests: list[triton.Request]) -> None:
        for request in requests:
            exchange = self._exchange(request)
            try:
                exchange.inputs.update(triton.inputs_of(request))
                self._weigh(exchange)
                self.take(exchange)
            except Exception as error:
                self.finish(exchange, error)

    def _exchange(self, request: triton.Request) -> Exchange:
        parameters = triton.request_parameters(request)
        ticket = tickets.Ticket.verified(parameters.get(tickets.PARAMETER), self._secret)
        service = self.twin if ticket.streamed else self.service
        reply = (
            ChannelReply(request, service.name, self._sockets / ticket.channel)
            if ticket.channel
            else Reply(request, service.streaming)
        )
        record = request_log.Record(
            request_log.request_id(triton.id_of(request)), service.name, ticket.key
        )
        outputs, sequence = request.requested_output_names(), triton.sequence_of(request)
        return Exchange(service, ticket, {}, outputs, parameters, sequence, reply, record)

    @abstractmethod
    def take(self, exchange: Exchange) -> None:
        """Refuse the request, or hand it to a thread that will `finish` it."""

    @abstractmethod
    def rehearse(self, runner: Runner, inputs: Arrays) -> None:
        """Serve these inputs, for nobody."""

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
        inner: Call = triton.call
        if self._local_turns:
            from affetto_server.runtime.local import LocalModels

            inner = LocalModels(self._repository, self._local_turns)

        def call(
            model: str,
            inputs: Arrays,
            outputs: Sequence[str],
            sequence: SequenceFlags | None = None,
        ) -> Arrays:
            return inner(inner_name(model, manifest.generation), inputs, outputs, sequence)

        return runner_class(self.pipeline.name)(manifest, call, self._workers, self._repository)

    def finish(self, exchange: Exchange, raised: Exception | None, logged: bool = True) -> None:
        error = self._known(exchange, raised) if raised else None
        if exchange.counted:
            outcome = outcome_of(error) if error else "ok"
            metrics.count_request(exchange.service.name, exchange.ticket.key, outcome)
        exchange.reply.finish(error)
        if exchange.counted and logged:
            exchange.record.write(outcome)

    def _known(self, exchange: Exchange, error: Exception) -> AffettoError:
        """The log gets no message, which could quote the caller's text."""
        if isinstance(error, AffettoError):
            return error
        where = "".join(traceback.format_tb(error.__traceback__))
        request_log.log.error("%s raised %s\n%s", exchange.record.id, type(error).__name__, where)
        return AffettoError(f"{exchange.service.name} failed: {error!r}")
