"""A gRPC server whose handlers see a message's size before it is read."""

import asyncio
import logging
import socket
import ssl
import struct
import traceback
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import quote

import grpc
from google.protobuf.message import DecodeError
from h2.errors import ErrorCodes

from affetto_server.door.http2 import FRAME_BYTES, Buffer, Connection, Stream
from affetto_server.door.lobby import PLACE, Lobby
from affetto_spec.errors import (
    AffettoError,
    CancelledError,
    DeadlineExceededError,
    InvalidArgumentError,
)
from affetto_spec.limits import MAX_READER_PAUSE_S, MAX_SMALL_INPUT_BYTES, UPLOAD_S, UPLOAD_STALL_S

log = logging.getLogger(__name__)

PREFIX = struct.Struct(">?I")
"""Before each message: whether it is compressed, and its size."""
OPENING_BYTES = 128
MAX_DETAILS_BYTES = 2000
CLOSE_WITHIN_S = 2.0
RESPONSE_HEADERS = [
    (b":status", b"200"),
    (b"content-type", b"application/grpc"),
    (b"grpc-accept-encoding", b"identity,deflate,gzip"),
]


class UnimplementedError(AffettoError):
    status = "UNIMPLEMENTED"


def framed(*parts: Buffer) -> list[Buffer]:
    """Return one message. A small one is joined, so that it takes one frame."""
    pieces = [PREFIX.pack(False, size := sum(map(len, parts))), *parts]
    return [b"".join(pieces)] if size < FRAME_BYTES // 16 else pieces


def _ignore(size: int) -> None:
    """A small message counts against no budget."""


class Call(Stream):
    """One call of a method. Its handler is cancelled when the caller leaves."""

    connection: "Peer"

    def __init__(self, connection: "Peer", number: int) -> None:
        super().__init__(connection, number)
        self._answered, self.message_bytes = False, 0
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(self._done)
        self._place = connection.place.inside(self._dismiss)

    async def read(
        self,
        kind: Any,
        limit_for: Callable[[bytes], int] = lambda opening: MAX_SMALL_INPUT_BYTES,
        hold: Callable[[int], None] = _ignore,
    ) -> Any:
        """Return the next message, or None at the end.

        `limit_for` gives the most bytes for a message that opens as it is shown. `hold` is told how
        many have come, so an upload that stalls holds only what it has sent.
        """
        self.allow(PREFIX.size + OPENING_BYTES)
        while not (self.inbox or self.ended):
            self.arrived.clear()
            await self.arrived.wait()
        if not self.inbox:
            return None
        await self._receive(PREFIX.size, hold)
        compressed, size = PREFIX.unpack_from(self.inbox)
        await self._receive(opened := PREFIX.size + min(size, OPENING_BYTES), hold)
        opening = self.inbox[PREFIX.size : opened]
        limit = limit_for(b"" if compressed else bytes(opening))
        if size > limit:
            raise InvalidArgumentError(f"the request has {size} bytes; the limit is {limit}")
        await self._receive(end := PREFIX.size + size, hold)
        data, self.inbox = memoryview(self.inbox)[PREFIX.size : end], self.inbox[end:]
        try:
            if compressed:
                data = memoryview(await _inflated(data, limit_for, hold))
            self.message_bytes = len(data)
            return kind.FromString(data)
        except (DecodeError, zlib.error):
            raise InvalidArgumentError(f"the request is not a {kind.__name__}") from None

    async def read_one(self, kind: Any, *limits: Any) -> Any:
        if (message := await self.read(kind, *limits)) is None:
            raise InvalidArgumentError("the call has no request")
        return message

    async def _receive(self, size: int, hold: Callable[[int], None]) -> None:
        now = asyncio.get_running_loop().time
        deadline = now() + UPLOAD_S
        while (have := len(self.inbox)) < size:
            if self.ended:
                raise InvalidArgumentError("the request was cut short")
            hold(have)
            self.allow(size)
            self.arrived.clear()
            try:
                async with asyncio.timeout_at(min(now() + UPLOAD_STALL_S, deadline)):
                    await self.arrived.wait()
            except TimeoutError:
                raise DeadlineExceededError(
                    f"the request stalled for {UPLOAD_STALL_S:g} s, or took over {UPLOAD_S:g} s"
                ) from None

    async def write(self, *parts: Buffer) -> None:
        """Send one message, and return once the caller has room for all of it."""
        if not self.is_open:
            raise CancelledError("the caller has left")
        if not self._answered:
            self._answered = True
            self.connection.h2.send_headers(self.number, RESPONSE_HEADERS)
        self.send(framed(*parts))
        await self._drain()

    async def _drain(self) -> None:
        while self.outbox:
            self.departed.clear()
            try:
                async with asyncio.timeout(MAX_READER_PAUSE_S):
                    await self.departed.wait()
            except TimeoutError:
                # A status would wait behind the audio that is not being read.
                self.connection.reset(self, ErrorCodes.CANCEL)
                raise CancelledError(
                    f"the stream was not read for {MAX_READER_PAUSE_S:g} s"
                ) from None

    async def _run(self) -> None:
        PLACE.set(self._place)
        status, details = "OK", ""
        try:
            if (handler := self.connection.handlers.get(self.headers.get(":path", ""))) is None:
                raise UnimplementedError("this server has no such method")
            await handler(self)
        except AffettoError as error:
            status, details = error.status, str(error)
        except Exception as error:  # The log gets no message, which could quote the caller's text.
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("The door raised %s\n%s", type(error).__name__, where)
            status, details = "INTERNAL", "the door failed"
        self._end(status, details)
        with suppress(CancelledError):
            await self._drain()

    def _end(self, status: str, details: str) -> None:
        trailers = [(b"grpc-status", b"%d" % grpc.StatusCode[status].value[0])]
        if start := details.encode(errors="replace")[:MAX_DETAILS_BYTES]:
            trailers.append((b"grpc-message", quote(start, " ,:;'").encode()))
        self.send((), trailers if self._answered else RESPONSE_HEADERS + trailers)

    def _dismiss(self) -> None:
        self._end("UNAVAILABLE", "too many connections and calls are open and idle")
        self._task.cancel()

    def _done(self, task: asyncio.Task[None]) -> None:
        self._place.leave()
        if task.cancelled():
            self.connection.reset(self, ErrorCodes.CANCEL)

    def sent_all(self) -> None:
        if not self.ended:
            self.connection.reset(self, ErrorCodes.NO_ERROR)
        self.connection.forget(self)

    def lost(self) -> None:
        self._task.cancel()


async def _inflated(
    data: Buffer, limit_for: Callable[[bytes], int], hold: Callable[[int], None]
) -> bytearray:
    inflater, message = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()  # gzip or deflate
    for at in range(0, len(data), step := 1 << 14):
        message += inflater.decompress(data[at : at + step])
        if len(message) > (limit := limit_for(bytes(message[:OPENING_BYTES]))):
            raise InvalidArgumentError(f"the request unpacks to over the limit of {limit} bytes")
        hold(len(message))
        await asyncio.sleep(0)
    return message


Handlers = Mapping[str, Callable[[Call], Awaitable[None]]]


class Peer(Connection):
    """A caller's connection."""

    def __init__(self, handlers: Handlers) -> None:
        super().__init__(client_side=False)
        self.handlers, self.place = handlers, PLACE.get()

    def opened(self, number: int) -> Call:
        return Call(self, number)


@asynccontextmanager
async def serving(
    handlers: Handlers, lobby: Lobby, listener: socket.socket, tls: ssl.SSLContext | None
) -> AsyncIterator[None]:
    """`handlers` are by path, such as `/package.Service/Method`."""
    peers = set[Peer]()

    class Counted(Peer):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            peers.add(self)
            self.closed.add_done_callback(lambda _: peers.discard(self))

    try:
        async with lobby.listening(lambda: Counted(handlers), listener, tls):
            yield
    finally:
        for peer in peers:
            peer.close()
        if peers:
            await asyncio.wait([peer.closed for peer in peers], timeout=CLOSE_WITHIN_S)
