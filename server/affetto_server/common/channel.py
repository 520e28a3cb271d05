"""A request's responses go from its model to the door by a Unix socket of their own.

Triton would keep any amount of unread audio, and could be told to stop only by gRPC's cancellation.
On a socket, a model waits for its reader, and sees when the reader has gone.
"""

import asyncio
import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from affetto_spec.errors import CancelledError

HEADER = struct.Struct("<Q?")
"""Before each response: its size, and whether it is the last."""
BUFFER_BYTES = 1 << 19
GONE = "the request was cancelled"


def field_opening(number: int, size: int) -> bytes:
    """Return what protobuf writes before a field of `size` bytes, which then needs no copy."""
    septets = [size >> shift & 127 for shift in range(0, size.bit_length() or 1, 7)]
    return bytes([number << 3 | 2, *(septet | 128 for septet in septets[:-1]), septets[-1]])


@contextmanager
def listening(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind(str(path))
        try:
            listener.listen(1)
            yield listener
        finally:
            path.unlink(missing_ok=True)


async def receive(line: socket.socket) -> tuple[bytearray, bool]:
    """Return a response, and whether it is the last. Raises EOFError if there is none."""
    size, last = HEADER.unpack(await _exactly(line, HEADER.size))
    return await _exactly(line, size), last


async def _exactly(line: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        try:
            count = line.recv_into(rest)
        except BlockingIOError:
            count = await asyncio.get_running_loop().sock_recv_into(line, rest)
        if not count:
            raise EOFError
        rest = rest[count:]
    return data


class Channel:
    """The model's end."""

    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
        try:
            self._socket.connect(str(path))
        except (FileNotFoundError, ConnectionError):
            self.close()
            raise CancelledError(GONE) from None

    def send(self, parts: Sequence[bytes | memoryview], last: bool) -> None:
        pieces = [HEADER.pack(sum(map(len, parts)), last), *parts]
        try:
            sent = self._socket.sendmsg(pieces)
            for piece in pieces:  # A signal can cut the first call short.
                if sent < len(piece):
                    self._socket.sendall(piece[sent:])
                sent = max(sent - len(piece), 0)
        except ConnectionError:
            raise CancelledError(GONE) from None

    def is_cancelled(self) -> bool:
        """The door never writes, so all that can come is the end."""
        try:
            return not self._socket.recv(1, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False
        except ConnectionError:
            return True

    def close(self) -> None:
        self._socket.close()
