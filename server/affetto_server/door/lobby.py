"""The connections and gRPC calls that a door keeps open while no work is under way for them."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

ACCEPT_PAUSE_S = 0.1

PLACE = ContextVar["Place"]("place")
"""Of the connection or call that the running task serves."""


class Place:
    """A call's place is `within` its connection's, which is busy whenever the call is."""

    def __init__(
        self, lobby: "Lobby", address: str, dismiss: Callable[[], object], within: "Place | None"
    ) -> None:
        self._lobby, self.address, self.dismiss = lobby, address, dismiss
        self._within, self._works, self._left = within, 0, False
        self._count(0)

    def inside(self, dismiss: Callable[[], object]) -> "Place":
        return Place(self._lobby, self.address, dismiss, self)

    @contextmanager
    def busy(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def leave(self) -> None:
        self._left = True
        self._lobby.remove(self)

    def _count(self, works: int) -> None:
        self._works += works
        self._lobby.remove(self)
        if not (self._works or self._left):
            self._lobby.add(self)
        if self._within:
            self._within._count(works)


class Lobby:
    """Refusing new places would let a caller who sends nothing shut out the rest. So when there are
    too many, the address that has the most loses the one that has waited the longest.
    """

    def __init__(self, limit: int) -> None:
        self._limit, self._size = limit, 0
        self._waiting: dict[str, dict[Place, None]] = {}

    def add(self, place: Place) -> None:
        self._waiting.setdefault(place.address, {})[place] = None
        self._size += 1
        if self._size > self._limit:
            most = max(self._waiting.values(), key=len)
            oldest = next(iter(most))
            oldest.leave()
            asyncio.get_running_loop().call_soon(oldest.dismiss)

    def remove(self, place: Place) -> None:
        if place in (own := self._waiting.get(place.address, {})):
            self._size -= 1
            del own[place]
            if not own:
                del self._waiting[place.address]

    @asynccontextmanager
    async def listening(
        self, protocol: Callable[[], Any], listener: socket.socket, tls: ssl.SSLContext | None
    ) -> AsyncIterator[None]:
        """As `create_server`, but a connection has its place before its TLS handshake."""
        loop, opening = asyncio.get_running_loop(), set[asyncio.Task[None]]()

        async def connect(accepted: socket.socket, address: str) -> None:
            def hang_up() -> None:
                with suppress(OSError):
                    accepted.shutdown(socket.SHUT_RDWR)

            PLACE.set(place := Place(self, address, hang_up, None))
            try:
                await loop.connect_accepted_socket(
                    lambda: _Placed(protocol(), place), accepted, ssl=tls
                )
            except OSError:
                place.leave()

        async def accept() -> None:
            while True:
                try:
                    accepted, (address, *_) = await loop.sock_accept(listener)
                except OSError:  # As when the process is out of files.
                    await asyncio.sleep(ACCEPT_PAUSE_S)
                    continue
                opening.add(task := asyncio.create_task(connect(accepted, address)))
                task.add_done_callback(opening.discard)

        listener.setblocking(False)
        listener.listen(socket.SOMAXCONN)
        accepting = asyncio.create_task(accept())
        try:
            yield
        finally:
            for task in (ending := [accepting, *opening]):
                task.cancel()
            await asyncio.wait(ending)
            listener.close()


class _Placed(asyncio.Protocol):
    """Gives up a connection's place when it closes. All else goes straight to its protocol."""

    def __init__(self, protocol: asyncio.Protocol, place: Place) -> None:
        self._protocol, self._place = protocol, place
        for name in ("data_received", "eof_received", "pause_writing", "resume_writing"):
            setattr(self, name, getattr(protocol, name))

    def connection_made(self, transport: Any) -> None:
        self._place.dismiss = transport.abort
        self._protocol.connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._place.leave()
        self._protocol.connection_lost(exc)
