"""The door's calls to Triton. Each is unary, has no caller's header, and is never cancelled.

Triton's code for gRPC streams and for cancellation has races that crash it, lock it up, or send one
caller's audio to another. None of that code runs for these calls.
"""

import asyncio
import secrets
import socket
from collections.abc import AsyncGenerator, Callable
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import grpc

from affetto_server.common import channel
from affetto_server.common.settings import LOST_MODEL, RUN, Settings
from affetto_server.common.tickets import PARAMETER, Ticket
from affetto_server.door.http2 import Connection, Stream
from affetto_server.door.rpc import PREFIX, framed
from affetto_spec.errors import GIVEN_UP, AffettoError, UnavailableError, triton_error

Message = Any

SERVICE = "/inference.GRPCInferenceService/"
STATUSES = {str(code.value[0]): code.name for code in grpc.StatusCode}
LAST_STREAM = 1 << 30
"""A connection's stream numbers run out at twice this."""


class _Call(Stream):
    def __init__(self, connection: Connection, number: int) -> None:
        super().__init__(connection, number)
        self.outcome: asyncio.Future[bytes | AffettoError] = asyncio.Future()

    def closed_by_peer(self) -> None:
        self.connection.forget(self)
        status = STATUSES.get(self.headers.get("grpc-status", ""), "INTERNAL")
        details = unquote(self.headers.get("grpc-message", ""))
        answer = bytes(memoryview(self.inbox)[PREFIX.size :])
        self.outcome.set_result(answer if status == "OK" else triton_error(status, details))

    def lost(self) -> None:
        self.outcome.set_result(UnavailableError("Triton has stopped; try again"))


class Pending:
    """A call that goes on to its end, whatever becomes of those who wait for it."""

    def __init__(self, outcome: "asyncio.Future[bytes | AffettoError]") -> None:
        self.outcome = outcome

    async def answer(self) -> bytes:
        if isinstance(outcome := await asyncio.shield(self.outcome), AffettoError):
            raise outcome
        return outcome


class Upstream:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._connecting = settings, asyncio.Lock()
        self._connection: Connection | None = None

    async def start(self, method: str, request: Message) -> Pending:
        connection = await self._connected()
        number = connection.h2.get_next_available_stream_id()
        connection.streams[number] = call = _Call(connection, number)
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":path": SERVICE + method,
            ":authority": "localhost",
            "te": "trailers",
            "content-type": "application/grpc",
        }
        connection.h2.send_headers(number, list(headers.items()))
        call.send(framed(request.SerializeToString()), ending=[])
        return Pending(call.outcome)

    async def call(self, method: str, request: Message) -> bytes:
        return await (await self.start(method, request)).answer()

    async def infer(self, request: Message, ticket: Ticket) -> Pending:
        request.parameters[PARAMETER].string_param = ticket.signed(self._settings.secret)
        pending = await self.start("ModelInfer", request)
        pending.outcome.add_done_callback(self._report_loss)
        return pending

    def _report_loss(self, outcome: "asyncio.Future[bytes | AffettoError]") -> None:
        """Triton frees a request whose model stalls for a second, though the model still has it."""
        if isinstance(error := outcome.result(), UnavailableError) and GIVEN_UP in str(error):
            with suppress(OSError):
                (self._settings.folder / RUN / LOST_MODEL).touch()

    async def responses(
        self, request: Message, ticket: Ticket, started: Callable[[Pending], None] | None = None
    ) -> AsyncGenerator[tuple[bytearray, bool], None]:
        """Yield each response as the model wrote it, and whether it is the last.

        They come by a socket of the request's own. So the model waits while we do not read, stops
        when we close it, and cannot be taken for another request's.
        """
        name = secrets.token_hex(16)
        with channel.listening(self._settings.sockets / name) as listener:
            pending = await self.infer(request, replace(ticket, channel=name))
            if started:
                started(pending)
            line = await _accepted(listener, pending)
        if line:
            with closing(line), suppress(EOFError):
                while not (response := await channel.receive(line))[1]:
                    yield response
                await pending.answer()  # The request's slot is free by then.
                yield response
                return
        await pending.answer()
        raise UnavailableError("the model gave no answer; try again")

    async def _connected(self) -> Connection:
        async with self._connecting:
            old = self._connection
            if old and old.is_open and old.h2.highest_outbound_stream_id < LAST_STREAM:
                return old
            loop, where = asyncio.get_running_loop(), self._settings.triton
            new = Connection(client_side=True)
            try:
                if isinstance(where, str):
                    await loop.create_unix_connection(lambda: new, where)
                else:
                    await loop.create_connection(lambda: new, *where)
            except OSError:
                raise UnavailableError("Triton is not running; try again") from None
            self._connection = new
            return new


async def _accepted(listener: socket.socket, pending: Pending) -> socket.socket | None:
    """Return the model's end of the channel, or None if the call has ended without one."""
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fileno(), woken.set)
    pending.outcome.add_done_callback(lambda _: woken.set())
    try:
        await woken.wait()
    finally:
        loop.remove_reader(listener.fileno())
    try:
        line, _ = listener.accept()
    except BlockingIOError:
        return None
    line.setblocking(False)
    return line
