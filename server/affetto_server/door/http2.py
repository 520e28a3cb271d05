"""HTTP/2 connections, with flow control that follows what is really read and written.

gRPC's own library takes a whole message into memory before its user can see the size, so the door
speaks the protocol through `h2`.
"""

import asyncio
from collections import deque
from collections.abc import Iterable
from typing import Any

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import ProtocolError
from h2.settings import SettingCodes, Settings

Buffer = bytes | bytearray | memoryview
Headers = list[tuple[bytes, bytes]]

STREAM_WINDOW_BYTES = 65_535
"""What a peer may send on a stream before we have asked for it."""
CONNECTION_WINDOW_BYTES = 1 << 29
"""Large, so that a stream that waits holds up no other."""
FRAME_BYTES = 1 << 20
MAX_STREAMS = 4096
MAX_HEADER_BYTES = 16_384


class Stream:
    def __init__(self, connection: "Connection", number: int) -> None:
        self.connection, self.number = connection, number
        self.headers: dict[str, str] = {}
        self.inbox, self.ended = bytearray(), False
        self.outbox = deque[memoryview]()
        self.ending: Headers | None = None
        """Follows the outbox. An empty list ends the stream with no trailers."""
        self.credit = STREAM_WINDOW_BYTES
        self.arrived, self.departed = asyncio.Event(), asyncio.Event()

    @property
    def is_open(self) -> bool:
        return self.number in self.connection.streams

    def allow(self, size: int) -> None:
        """Let the peer send until the inbox holds `size` bytes."""
        lacking = size - len(self.inbox) - self.credit
        if lacking > -STREAM_WINDOW_BYTES // 2 and self.is_open and not self.ended:
            self.credit += (more := lacking + STREAM_WINDOW_BYTES)
            self.connection.h2.increment_flow_control_window(more, self.number)
            self.connection.flush_soon()

    def send(self, parts: Iterable[Buffer], ending: Headers | None = None) -> None:
        """Queue the parts, which leave as the peer reads."""
        self.outbox.extend(memoryview(part) for part in parts if len(part))
        self.ending = ending
        self.connection.pump(self)

    def closed_by_peer(self) -> None:
        """The peer has sent all that it will."""

    def sent_all(self) -> None:
        """Our last frame has left."""

    def lost(self) -> None:
        """The stream was reset, or its connection has gone."""


class Connection(asyncio.Protocol):
    def __init__(self, client_side: bool) -> None:
        checks = "validate_inbound", "validate_outbound", "normalize_inbound", "normalize_outbound"
        unchecked: dict[str, Any] = {f"{name}_headers": False for name in checks}
        self.h2 = H2Connection(H2Configuration(client_side, **unchecked))
        limits = {
            SettingCodes.MAX_CONCURRENT_STREAMS: MAX_STREAMS,
            SettingCodes.MAX_HEADER_LIST_SIZE: MAX_HEADER_BYTES,
            SettingCodes.MAX_FRAME_SIZE: FRAME_BYTES,
        }
        if client_side:  # Triton's answers are small, and are taken whole.
            limits[SettingCodes.INITIAL_WINDOW_SIZE] = CONNECTION_WINDOW_BYTES
        self.h2.local_settings = Settings(client_side, limits)
        self.h2.max_inbound_frame_size = FRAME_BYTES
        self.streams: dict[int, Stream] = {}
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting: dict[Stream, None] = {}
        self._paused = self._flushing = False

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(CONNECTION_WINDOW_BYTES)
        self._flush()

    def connection_lost(self, exc: Exception | None) -> None:
        self._lose_all()
        self.closed.set_result(None)

    def pause_writing(self) -> None:
        self._paused = True
        if not self.h2.config.client_side:
            self._transport.pause_reading()  # Or the answers to its pings would pile up.

    def resume_writing(self) -> None:
        self._paused = False
        if self.is_open and not self.h2.config.client_side:
            self._transport.resume_reading()
        asyncio.get_running_loop().call_soon(self._pump_all)

    def data_received(self, data: bytes) -> None:
        try:
            happened = self.h2.receive_data(data)
        except ProtocolError:
            return self.close()
        for event in happened:
            self._handle(event)
        if not self.is_open:
            return None
        if self.h2.inbound_flow_control_window < CONNECTION_WINDOW_BYTES // 2:
            self.h2.increment_flow_control_window(CONNECTION_WINDOW_BYTES)
        self._pump_all()
        return self.flush_soon()

    def opened(self, number: int) -> Stream:
        """Return the stream for a peer's request."""
        raise NotImplementedError

    def _handle(self, event: Any) -> None:
        if isinstance(event, events.ConnectionTerminated):
            self.close()
        elif isinstance(event, events.RequestReceived):
            self.streams[event.stream_id] = self.opened(event.stream_id)
        if (stream := self.streams.get(getattr(event, "stream_id", 0))) is None:
            return
        if isinstance(event, events.DataReceived):
            stream.inbox += event.data
            stream.credit -= event.flow_controlled_length
            stream.arrived.set()
        elif isinstance(event, events.StreamEnded):
            stream.ended = True
            stream.arrived.set()
            stream.closed_by_peer()
        elif isinstance(event, events.StreamReset):
            self.forget(stream)
            stream.lost()
        elif headers := getattr(event, "headers", None):
            stream.headers.update((k.decode("latin-1"), v.decode("latin-1")) for k, v in headers)

    def pump(self, stream: Stream) -> None:
        """Send what the peer has room for."""
        if not stream.is_open:
            return None
        self._waiting[stream] = None
        while stream.outbox:
            room = min(self.h2.local_flow_control_window(stream.number), FRAME_BYTES)
            if self._paused or (room := min(room, self.h2.max_outbound_frame_size)) <= 0:
                return self.flush_soon()
            if len(part := stream.outbox.popleft()) > room:
                stream.outbox.appendleft(part[room:])
            last = stream.ending == [] and not stream.outbox
            self.h2.send_data(stream.number, part[:room], last)
            stream.departed.set()
            if len(part) > room:
                self._flush()
        del self._waiting[stream]
        if stream.ending:
            self.h2.send_headers(stream.number, stream.ending, True)
        if stream.ending is not None:
            stream.sent_all()
        return self.flush_soon()

    def _pump_all(self) -> None:
        for stream in list(self._waiting):
            self.pump(stream)

    def forget(self, stream: Stream) -> None:
        self.streams.pop(stream.number, None)
        self._waiting.pop(stream, None)
        stream.outbox.clear()

    def reset(self, stream: Stream, code: ErrorCodes) -> None:
        if stream.is_open:
            self.forget(stream)
            self.h2.reset_stream(stream.number, code)
            self.flush_soon()

    def flush_soon(self) -> None:
        """Frames that are made in one turn of the loop leave together."""
        if not self._flushing:
            self._flushing = True
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        self._flushing = False
        if (data := self.h2.data_to_send()) and self.is_open:
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()
        self._lose_all()

    def _lose_all(self) -> None:
        for stream in list(self.streams.values()):
            self.forget(stream)
            stream.lost()
