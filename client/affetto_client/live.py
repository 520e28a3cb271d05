"""Live voice conversion: one gRPC stream, on which every chunk gets one answer."""

import asyncio
import queue
import secrets
import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, Protocol, Self

import grpc
import numpy as np
from numpy.typing import ArrayLike
from tritonclient.grpc import service_pb2_grpc

from affetto_client import messages
from affetto_client.audio import Audio
from affetto_client.connection import release_at_exit
from affetto_client.resampling import Resampler
from affetto_spec.errors import (
    AffettoError,
    DeadlineExceededError,
    InvalidArgumentError,
    UnavailableError,
)
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.wire import STREAM_SUFFIX

MAX_CHUNK_SAMPLES = 5 * SAMPLE_RATE
_INT16_SCALE = 2.0**-15


class _Sequence:
    """These are the messages of one sequence, whichever client sends them."""

    def __init__(
        self,
        url: str,
        model: str,
        opening: dict[str, Any],
        sample_rate: int,
        timeout_s: float,
        request_id: str | None,
    ) -> None:
        self._url, self._opening, self._timeout_s = url, opening, timeout_s
        self._model, self.request_id = model + STREAM_SUFFIX, request_id or secrets.token_hex(8)
        self._resampler = Resampler(sample_rate, SAMPLE_RATE)
        self._id = secrets.randbits(62) + 1
        self._started = self._ended = False

    def _requests(self, samples: ArrayLike, last: bool) -> Iterator[messages.Message]:
        if self._ended:
            raise InvalidArgumentError("the stream is closed")
        pcm = self._resampler.push(_floats(samples), last)
        for at in range(0, max(len(pcm), 1), MAX_CHUNK_SAMPLES):
            self._ended = last and at + MAX_CHUNK_SAMPLES >= len(pcm)
            opening = {} if self._started else self._opening
            request = messages.request(
                self._model, {"PCM": pcm[at : at + MAX_CHUNK_SAMPLES], **opening}
            )
            messages.set_sequence(request, self._id, not self._started, self._ended)
            request.id = self.request_id
            self._started = True
            yield request

    def _late(self) -> AffettoError:
        self._ended = True
        return DeadlineExceededError(f"{self._url}: a chunk took over {self._timeout_s:g} s")


def _read(url: str, message: messages.Message) -> Audio:
    if not message:
        raise UnavailableError(f"{url}: the stream ended before its last chunk")
    return messages.read_chunk(message)[0]


def _floats(samples: ArrayLike) -> Any:
    array = np.asarray(samples)
    if array.ndim != 1:
        raise InvalidArgumentError(f"samples have shape {array.shape}; send one channel")
    if array.dtype != np.int16 and array.dtype.kind != "f":
        raise InvalidArgumentError(f"samples are {array.dtype}; send floats or int16")
    # Here as well as in the server, because a resampler would spread them into later chunks.
    if not np.isfinite(array).all():
        raise InvalidArgumentError("PCM has samples that are NaN or infinite")
    return (array * _INT16_SCALE if array.dtype == np.int16 else array).astype(np.float32)


class LiveConversion(_Sequence):
    """`Client.live` makes this. Use it from one thread at a time."""

    def __init__(self, channel: Any, headers: Any, *settings: Any) -> None:
        super().__init__(*settings)
        self._channel = channel  # It must outlive its client, to be closed at exit.
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        self._outbox: queue.SimpleQueue[messages.Message] = queue.SimpleQueue()
        call = stub.ModelStreamInfer(iter(self._outbox.get, None), metadata=headers)
        self._call, _ = release_at_exit(call, self)

    def send(self, samples: ArrayLike) -> Audio:
        """Return the converted audio that these samples complete, which may be none yet."""
        return Audio.join(map(self._exchange, self._requests(samples, False)))

    def close(self) -> Audio:
        """End the stream, and return the rest of its audio."""
        try:
            return Audio.join(map(self._exchange, self._requests([], True)))
        finally:
            self._outbox.put(None)

    def convert(self, pieces: Iterable[ArrayLike]) -> Iterator[Audio]:
        """Send each piece and yield its answer, and then close the stream."""
        yield from map(self.send, pieces)
        yield self.close()

    def _exchange(self, request: messages.Message) -> Audio:
        self._outbox.put(request)
        timer = threading.Timer(self._timeout_s, self._call.cancel)
        timer.start()
        try:
            with messages.typed_errors(self._url):
                try:
                    return _read(self._url, next(self._call, None))
                except grpc.RpcError:
                    if timer.finished.is_set() or self._call.cancelled():
                        raise self._late() from None
                    raise
        finally:
            timer.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """The server ends a sequence whose stream has closed."""
        self._ended = True
        self._outbox.put(None)


class Line(Protocol):
    """Where an asyncio stream sends its chunks."""

    async def exchange(self, request: messages.Message) -> Audio: ...

    def close(self) -> None: ...


class GrpcLine:
    def __init__(self, stub: Any, headers: Any, url: str) -> None:
        self._url, self._outbox = url, asyncio.Queue[messages.Message]()
        self._call = stub.ModelStreamInfer(self._outgoing(), metadata=headers)

    async def _outgoing(self) -> AsyncIterator[messages.Message]:
        while (request := await self._outbox.get()) is not None:
            yield request

    async def exchange(self, request: messages.Message) -> Audio:
        self._outbox.put_nowait(request)
        with messages.typed_errors(self._url):
            return _read(self._url, await self._call.read())

    def close(self) -> None:
        self._outbox.put_nowait(None)


class AsyncLiveConversion(_Sequence):
    """This is `LiveConversion` for asyncio, made by `AsyncClient.live`."""

    def __init__(self, line: Line, *settings: Any) -> None:
        super().__init__(*settings)
        self._line = line

    async def send(self, samples: ArrayLike) -> Audio:
        return Audio.join([await self._exchange(r) for r in self._requests(samples, False)])

    async def close(self) -> Audio:
        try:
            return Audio.join([await self._exchange(r) for r in self._requests([], True)])
        finally:
            self._line.close()

    async def _exchange(self, request: messages.Message) -> Audio:
        try:
            async with asyncio.timeout(self._timeout_s):
                return await self._line.exchange(request)
        except TimeoutError:
            raise self._late() from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._ended = True
        self._line.close()
