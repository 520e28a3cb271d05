"""The asyncio client."""

from collections.abc import AsyncGenerator
from typing import Self, Unpack

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from affetto_client import messages
from affetto_client.audio import Audio
from affetto_client.messages import DEFAULT_MODEL, DEFAULT_TIMEOUT_S, DEFAULT_URL, SpeechOptions
from affetto_spec.errors import UnavailableError
from affetto_spec.wire import STREAM_SUFFIX


class AsyncClient:
    """`Client` for asyncio. Create it inside the event loop that uses it."""

    def __init__(self, url: str = DEFAULT_URL) -> None:
        self.url = url
        self._channel = grpc.aio.insecure_channel(url, messages.CHANNEL_OPTIONS)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)

    async def synthesize(
        self,
        text: str,
        *,
        model: str = DEFAULT_MODEL,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[SpeechOptions],
    ) -> Audio:
        request = messages.speech_request(model, text, options)
        with messages.typed_errors(self.url):
            return messages.read_audio(await self._stub.ModelInfer(request, timeout=timeout_s))

    async def stream(
        self,
        text: str,
        *,
        model: str = DEFAULT_MODEL,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[SpeechOptions],
    ) -> AsyncGenerator[Audio, None]:
        """Yield audio as it is made. Closing the generator cancels the rest."""
        request = messages.speech_request(model + STREAM_SUFFIX, text, options)
        call = self._stub.ModelStreamInfer(iter([request]), timeout=timeout_s)
        try:
            with messages.typed_errors(self.url):
                async for message in call:
                    audio, last = messages.read_chunk(message)
                    yield audio
                    if last:
                        return
            raise UnavailableError(f"{self.url}: the stream ended before its last chunk")
        finally:
            call.cancel()

    async def voices(self, timeout_s: float = 10.0) -> messages.Catalogue:
        with messages.typed_errors(self.url):
            response = await self._stub.ModelInfer(messages.voices_request(), timeout=timeout_s)
        return messages.read_catalogue(response)

    async def is_ready(self, timeout_s: float = 1.0) -> bool:
        try:
            request = service_pb2.ServerReadyRequest()
            return bool((await self._stub.ServerReady(request, timeout=timeout_s)).ready)
        except grpc.RpcError:
            return False

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
