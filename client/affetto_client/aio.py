"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from contextlib import aclosing
from typing import Self, Unpack

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from affetto_client import messages
from affetto_client.audio import Audio
from affetto_client.connection import DEFAULT_RETRIES, Attempts, Tls, headers, open_channel
from affetto_client.incremental import FLUSH, Fragment, Incremental
from affetto_client.live import AsyncLiveConversion, GrpcLine, Line
from affetto_client.messages import DEFAULT_MODEL, DEFAULT_TIMEOUT_S, DEFAULT_URL, SpeechOptions
from affetto_spec.capabilities import Catalogue
from affetto_spec.errors import AffettoError, UnavailableError
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.wire import STREAM_SUFFIX


async def _until_end(
    text: Iterable[Fragment] | AsyncIterable[Fragment],
) -> AsyncIterator[Fragment]:
    if isinstance(text, AsyncIterable):
        async for fragment in text:
            yield fragment
    else:
        for fragment in text:
            yield fragment
    yield FLUSH


class AsyncClient:
    """This is `Client` for asyncio. Create it inside the event loop that uses it."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        retries: int = DEFAULT_RETRIES,
    ) -> None:
        self.url, self._headers, self._retries = url, headers(token), retries
        self._channel = open_channel(grpc.aio, url, tls)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)
        self._open_stream = messages.one_request_stream(self._channel)

    async def synthesize(
        self,
        text: str,
        *,
        model: str = DEFAULT_MODEL,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[SpeechOptions],
    ) -> Audio:
        request = messages.speech_request(model, text, options)
        return messages.read_audio(await self._infer(request, timeout_s))

    async def stream(
        self,
        text: str | Iterable[Fragment] | AsyncIterable[Fragment],
        *,
        model: str = DEFAULT_MODEL,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[SpeechOptions],
    ) -> AsyncGenerator[Audio, None]:
        """Yield audio as it is made. Closing the generator cancels the rest.

        `text` may come in fragments, as a language model writes it. The timeout is then for each
        part that is spoken.
        """
        if isinstance(text, str | bytes):
            async with aclosing(self._stream(text, model, timeout_s, options)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        speech = Incremental(options)
        async for fragment in _until_end(text):
            for part in speech.parts(fragment):
                chunks = self._stream(part.text, model, timeout_s, speech.options)
                async with aclosing(chunks):
                    async for chunk in chunks:
                        yield speech.joined(chunk, part)
        if tail := speech.end():
            yield tail

    async def _stream(
        self, text: str, model: str, timeout_s: float, options: SpeechOptions
    ) -> AsyncGenerator[Audio, None]:
        request = messages.speech_request(model + STREAM_SUFFIX, text, options)
        attempts = Attempts(self._retries, timeout_s)
        while True:
            messages.set_deadline(request, left_s := attempts.remaining_s)
            try:
                async with aclosing(self._chunks(request, left_s)) as chunks:
                    async for audio in chunks:
                        attempts.retries = 0  # Another try would say the start again.
                        yield audio
                return
            except AffettoError as error:
                await asyncio.sleep(attempts.backoff_s(error))

    async def convert(
        self,
        source: bytes,
        *,
        model: str = messages.DEFAULT_CONVERTER,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        **options: Unpack[messages.ConversionOptions],
    ) -> Audio:
        """`source` is the contents of an audio file."""
        request = messages.conversion_request(model, source, options)
        return messages.read_audio(await self._infer(request, timeout_s))

    def live(
        self,
        *,
        model: str = messages.DEFAULT_CONVERTER,
        voice: str | None = None,
        sample_rate: int = SAMPLE_RATE,
        output_rate: int | None = None,
        timeout_s: float = messages.DEFAULT_CHUNK_TIMEOUT_S,
        request_id: str | None = None,
    ) -> AsyncLiveConversion:
        """Open a live conversion of samples at `sample_rate`. The timeout is for each chunk."""
        opening = {"VOICE": voice, "OUTPUT_RATE": output_rate}
        return AsyncLiveConversion(
            self._line(), self.url, model, opening, sample_rate, timeout_s, request_id
        )

    async def voices(self, timeout_s: float = 10.0) -> Catalogue:
        return messages.read_catalogue(await self._infer(messages.voices_request(), timeout_s))

    async def is_ready(self, timeout_s: float = 1.0) -> bool:
        try:
            request = service_pb2.ServerReadyRequest()
            return bool((await self._stub.ServerReady(request, timeout=timeout_s)).ready)
        except grpc.RpcError:
            return False

    async def _infer(self, request: messages.Message, timeout_s: float) -> messages.Message:
        attempts = Attempts(self._retries, timeout_s)
        while True:
            messages.set_deadline(request, left_s := attempts.remaining_s)
            try:
                return await self._call(request, left_s)
            except AffettoError as error:
                await asyncio.sleep(attempts.backoff_s(error))

    # Only these three reach the server, whose gateway replaces them.

    async def _call(self, request: messages.Message, timeout_s: float) -> messages.Message:
        with messages.typed_errors(self.url):
            return await self._stub.ModelInfer(request, timeout=timeout_s, metadata=self._headers)

    async def _chunks(
        self, request: messages.Message, timeout_s: float
    ) -> AsyncGenerator[Audio, None]:
        call = self._open_stream(request, timeout=timeout_s, metadata=self._headers)
        try:
            with messages.typed_errors(self.url):
                while message := await call.read():
                    audio, last = messages.read_chunk(message)
                    yield audio
                    if last:
                        return
        finally:
            call.cancel()
        raise UnavailableError(f"{self.url}: the stream ended before its last chunk")

    def _line(self) -> Line:
        return GrpcLine(self._stub, self._headers, self.url)

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
