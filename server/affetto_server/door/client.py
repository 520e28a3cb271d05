"""The asyncio client, for the protocols that are served in the door's own process."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager

from tritonclient.grpc import service_pb2

from affetto_client import AsyncClient, Audio, messages
from affetto_server.door.entry import Door, Message, Visit
from affetto_server.door.sequences import Sequences
from affetto_spec.errors import DeadlineExceededError


@asynccontextmanager
async def _within(timeout_s: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout_s):
            yield
    except TimeoutError:
        raise DeadlineExceededError(f"no answer came within {timeout_s:g} s") from None


class _Line:
    def __init__(self, door: Door, visit: Visit) -> None:
        self._sequences, self._visit = Sequences(door), visit

    async def exchange(self, request: Message) -> Audio:
        response = await self._sequences.send(request, self._visit)
        return messages.read_audio(service_pb2.ModelInferResponse.FromString(response))

    def close(self) -> None:
        self._sequences.close()


class InnerClient(AsyncClient):
    """It calls in the name of one visit, and never tries again."""

    def __init__(self, door: Door, visit: Visit) -> None:
        self.url, self._retries = "the server", 0
        self._door, self._visit = door, visit

    async def _call(self, request: Message, timeout_s: float) -> Message:
        async with _within(timeout_s):
            response = await self._door.response(request, self._visit)
        return service_pb2.ModelInferResponse.FromString(response)

    async def _chunks(self, request: Message, timeout_s: float) -> AsyncGenerator[Audio, None]:
        async with aclosing(self._door.responses(request, self._visit)) as responses:
            async for response, _ in responses:
                yield messages.read_audio(service_pb2.ModelInferResponse.FromString(response))

    def _line(self) -> _Line:
        return _Line(self._door, self._visit)
