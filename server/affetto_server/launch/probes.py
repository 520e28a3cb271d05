"""Triton says that a stuck server is ready, so the supervisor gives each model real work."""

import secrets
from typing import Any

import grpc
from tritonclient.grpc import service_pb2_grpc

from affetto_client import messages
from affetto_client.connection import open_channel
from affetto_server.common.run_folder import progress_of
from affetto_server.common.samples import sample_inputs
from affetto_server.common.tickets import PARAMETER, Ticket
from affetto_server.launch.launcher import Server
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES, SPEAKING
from affetto_spec.wire import STREAM_SUFFIX

EVERY_S, TIMEOUT_S = 10.0, 20.0


class Probes:
    """A model that is making audio for callers is not probed, so load cannot fail a probe."""

    def __init__(self, server: Server) -> None:
        self._repository, self._secret = (
            server.site.settings.repository,
            server.site.settings.secret,
        )
        self._channel = open_channel(grpc, server.triton_url, None)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)
        served = (p for p in PIPELINES.values() if (self._repository / p.name).is_dir())
        models = (m for p in served for m in ([p.name] if p.name in SPEAKING else p.public_models))
        self._progress = {model: progress_of(server.run, model) for model in models}
        self._seen, self._due_s = dict.fromkeys(self._progress, 0.0), EVERY_S
        self._running: dict[str, tuple[Any, float]] = {}

    def problem(self, now_s: float) -> str | None:
        """Start any probes that are due, and describe one that has failed. This does not block."""
        for model, (call, since_s) in list(self._running.items()):
            if call.done():
                del self._running[model]
                if call.code() is grpc.StatusCode.INTERNAL and not self._progressed(model):
                    return f"{model} did not pass its probe"
            elif self._progressed(model):
                self._running[model] = call, now_s
            elif now_s - since_s > TIMEOUT_S:
                return f"{model} did not answer its probe"
        if now_s > self._due_s:
            self._due_s = now_s + EVERY_S
            for model in self._progress.keys() - self._running.keys():
                if not self._progressed(model):
                    self._running[model] = self._stub.ModelInfer.future(self._request(model)), now_s
        return None

    def close(self) -> None:
        self._channel.close()

    def _progressed(self, model: str) -> bool:
        before, self._seen[model] = self._seen[model], self._progress[model][0]
        return self._seen[model] > before

    def _request(self, model: str) -> messages.Message:
        manifest = Manifest.read(self._repository / model.removesuffix(STREAM_SUFFIX))
        inputs = sample_inputs(model, manifest)
        request = messages.request(model, inputs)
        request.parameters[PARAMETER].string_param = Ticket(probe=True).signed(self._secret)
        if "PCM" in inputs:
            messages.set_sequence(request, secrets.randbits(62) + 1, True, True)
        return request
