"""Triton says that a stuck server is ready, so the supervisor gives each model real work."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from tritonclient.grpc import service_pb2_grpc

from affetto_client import messages
from affetto_client.connection import headers, open_channel
from affetto_server.common.run_folder import PROBE_PARAMETER, progress_of
from affetto_server.launch.launcher import Server
from affetto_spec.errors import AffettoError
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES
from affetto_spec.sample import SPOKEN_WORD
from affetto_spec.shared.mel import HOP_SAMPLES
from affetto_spec.wire import STREAM_SUFFIX

EVERY_S, TIMEOUT_S = 10.0, 20.0
STUCK = ("DEADLINE_EXCEEDED", "INTERNAL")


class Probes:
    """A model that is making audio for callers is not probed, so load cannot fail a probe."""

    def __init__(self, server: Server, repository: Path) -> None:
        self._server, self._repository = server, repository
        self._channel = open_channel(grpc, server.url, server.tls)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)
        served = (p for p in PIPELINES.values() if (repository / p.name).is_dir())
        self._progress = {m: progress_of(server.run, m) for p in served for m in p.public_models}
        self._seen = dict.fromkeys(self._progress, 0.0)
        self._threads, self._due = (
            ThreadPoolExecutor(len(self._seen) + 1),
            time.monotonic() + EVERY_S,
        )
        self._running: dict[str, Any] = {}

    def problem(self) -> str | None:
        """Start any probes that are due, and describe one that has failed. This does not block."""
        for model in [model for model, probe in self._running.items() if probe.done()]:
            if status := self._running.pop(model).result():
                return f"{model} did not pass its probe ({status})"
        if time.monotonic() > self._due:
            self._due = time.monotonic() + EVERY_S
            for model in self._progress.keys() - self._running.keys():
                self._running[model] = self._threads.submit(self._probe, model)
        return None

    def close(self) -> None:
        self._channel.close()
        self._threads.shutdown()

    def _progressed(self, model: str) -> bool:
        before, self._seen[model] = self._seen[model], self._progress[model][0]
        return self._seen[model] > before

    def _probe(self, model: str) -> str | None:
        if self._progressed(model):
            return None
        try:
            with messages.typed_errors(self._server.url):
                requests, token = iter([self._request(model)]), headers(self._server.token)
                for message in self._stub.ModelStreamInfer(requests, TIMEOUT_S, token):
                    messages.read_chunk(message)
        except AffettoError as error:
            if error.status in STUCK and not self._progressed(model):
                return error.status
        return None

    def _request(self, model: str) -> messages.Message:
        pipeline = PIPELINES[model.removesuffix(STREAM_SUFFIX)]
        inputs: dict[str, Any] = {"TEXT": "Yes."}
        if pipeline.task == "conversion" and model != pipeline.name:
            inputs = {"PCM": np.zeros(HOP_SAMPLES, np.float32)}
        elif pipeline.task == "conversion":
            inputs = {"SOURCE": SPOKEN_WORD.read_bytes()}
        if "EMOTION" in pipeline.needs_one_of:
            inputs["EMOTION"] = Manifest.read(self._repository / pipeline.name).emotions[0]
        request = messages.request(model, inputs)
        request.parameters[PROBE_PARAMETER].string_param = self._server.run.name
        if "PCM" in inputs:
            messages.set_sequence(request, secrets.randbits(62) + 1, True, True)
        return request
