"""The blocking client."""

from collections.abc import Generator
from typing import Self, Unpack

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from affetto_client import messages
from affetto_client.audio import Audio
from affetto_client.messages import DEFAULT_MODEL, DEFAULT_TIMEOUT_S, DEFAULT_URL, SpeechOptions
from affetto_spec.errors import UnavailableError
from affetto_spec.wire import STREAM_SUFFIX


class Client:
    """One connection, which threads may share. Every failure is an `AffettoError`."""

    def __init__(self, url: str = DEFAULT_URL) -> None:
        self.url = url
        self._channel = grpc.insecure_channel(url, messages.CHANNEL_OPTIONS)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)

    def synthesize(
        self,
        text: str,
        *,
        model: str = DEFAULT_MODEL,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[SpeechOptions],
    ) -> Audio:
        request = messages.speech_request(model, text, options)
        with messages.typed_errors(self.url):
            return messages.read_audio(self._stub.ModelInfer(request, timeout_s))

    def stream(
        self,
        text: str,
        *,
        model: str = DEFAULT_MODEL,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[SpeechOptions],
    ) -> Generator[Audio, None, None]:
        """Yield audio as it is made. Closing the generator cancels the rest."""
        request = messages.speech_request(model + STREAM_SUFFIX, text, options)
        call = self._stub.ModelStreamInfer(iter([request]), timeout_s)
        try:
            with messages.typed_errors(self.url):
                for message in call:
                    audio, last = messages.read_chunk(message)
                    yield audio
                    if last:
                        return
            raise UnavailableError(f"{self.url}: the stream ended before its last chunk")
        finally:
            call.cancel()

    def voices(self, timeout_s: float = 10.0) -> messages.Catalogue:
        with messages.typed_errors(self.url):
            response = self._stub.ModelInfer(messages.voices_request(), timeout_s)
        return messages.read_catalogue(response)

    def is_ready(self, timeout_s: float = 1.0) -> bool:
        try:
            return bool(self._stub.ServerReady(service_pb2.ServerReadyRequest(), timeout_s).ready)
        except grpc.RpcError:
            return False

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
