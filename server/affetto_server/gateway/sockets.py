"""The WebSockets: text in as it is written, and live conversion."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, aclosing, suppress
from typing import Any, Literal

import numpy as np
from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import BaseModel, ConfigDict, ValidationError

from affetto_server.door.entry import Visit, bearer
from affetto_server.gateway.backend import Backend
from affetto_server.gateway.bodies import MAX_JSON_BYTES
from affetto_server.gateway.errors import described, invalid
from affetto_server.gateway.openai import Voicing
from affetto_spec.errors import AffettoError, DeadlineExceededError, InvalidArgumentError
from affetto_spec.limits import LIVE_IDLE_S, MAX_READER_PAUSE_S, MAX_SILENT_PEER_S
from affetto_spec.shared.mel import SAMPLE_RATE

START_WITHIN_S = 10.0
MAX_WAITING_CHARACTERS = 100_000


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: Literal["text", "flush", "cancel", "end"]
    text: str = ""


class LiveStart(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    voice: str | None = None
    sample_rate: int = SAMPLE_RATE
    output_rate: int | None = None


class Peer:
    """This is the far end of a WebSocket, which gets only so long to send or to read."""

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self._socket = socket

    async def receive(self, timeout_s: float) -> str | bytes:
        try:
            async with asyncio.timeout(timeout_s):
                message = await self._socket.receive()
        except TimeoutError:
            raise DeadlineExceededError(f"no message came for {timeout_s:g} s") from None
        if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
            raise ConnectionResetError
        data: str | bytes = message.data
        return data

    async def send(self, kind: str, **fields: object) -> None:
        async with asyncio.timeout(MAX_READER_PAUSE_S):
            await self._socket.send_json({"type": kind, **fields})

    async def send_audio(self, data: bytes) -> None:
        if data:
            async with asyncio.timeout(MAX_READER_PAUSE_S):
                await self._socket.send_bytes(data)


Session = Callable[[Backend, Peer, dict[str, Any], Visit], Awaitable[None]]


async def serve(
    session: Session, backend: Backend, request: web.Request, visit: Visit
) -> web.WebSocketResponse:
    """A browser cannot set a header here, so the token may come in the first message."""
    socket = web.WebSocketResponse(max_msg_size=MAX_JSON_BYTES, compress=False, timeout=1)
    await socket.prepare(request)
    peer, code = Peer(socket), WSCloseCode.OK
    try:
        try:
            start = _start(await peer.receive(START_WITHIN_S))
            token, header = start.pop("token", None), request.headers.get("Authorization")
            backend.identify(str(token) if token else bearer(header))
            backend.door.check_ready()
            await session(backend, peer, start, visit)
            await peer.send("done")
        except (AffettoError, ValidationError) as raised:
            error = invalid(raised) if isinstance(raised, ValidationError) else raised
            visit.refused(error)
            await peer.send("error", error=described(error))
            code = WSCloseCode.POLICY_VIOLATION
        await socket.close(code=code)
    except (ConnectionError, TimeoutError):
        if request.transport:
            request.transport.abort()
    return socket


def _start(message: str | bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(start := json.loads(message), dict) and start.pop("type", None) == "start":
            return start
    raise InvalidArgumentError('the first message must be JSON with "type": "start"')


class _Speech:
    """Text up to a flush is one utterance. A task speaks them in turn, and `cancel` replaces it."""

    def __init__(self, backend: Backend, peer: Peer, model: str, options: Any) -> None:
        self._backend, self._peer, self._model, self._options = backend, peer, model, options
        self._begin()

    def _begin(self) -> None:
        self._commands, self._waiting = asyncio.Queue[Command](), 0
        self.busy = False
        self.task = asyncio.create_task(self._speak())

    def add(self, command: Command) -> None:
        self._waiting += len(command.text) + 1
        if self._waiting > MAX_WAITING_CHARACTERS:
            raise InvalidArgumentError(
                f"over {MAX_WAITING_CHARACTERS} characters wait to be spoken"
            )
        self._commands.put_nowait(command)

    async def stop(self) -> None:
        self.task.cancel()
        await asyncio.gather(self.task, return_exceptions=True)

    async def cancel(self) -> None:
        await self.stop()
        await self._peer.send("cancelled")
        self._begin()

    async def _speak(self) -> None:
        last = "flush"

        async def fragments(held: ExitStack) -> AsyncIterator[str]:
            """The utterance is at work from its first text, so a drain lets it finish."""
            nonlocal last
            working = False
            while True:
                self.busy = False
                command = await self._commands.get()
                self._waiting, self.busy = self._waiting - len(command.text) - 1, True
                if command.text and not working:
                    working = True
                    held.enter_context(self._backend.work())
                yield command.text
                if (last := command.type) != "text":
                    return

        while last != "end":
            with ExitStack() as held:
                text, client = fragments(held), self._backend.client
                async with aclosing(
                    client.stream(text, model=self._model, **self._options)
                ) as chunks:
                    async for chunk in chunks:
                        if chunk.words:
                            await self._peer.send("words", words=chunk.words)
                        await self._peer.send_audio(chunk.encoded)
                if last == "flush":
                    await self._peer.send("flushed")


async def speech(backend: Backend, peer: Peer, start: dict[str, Any], visit: Visit) -> None:
    model, options = await Voicing.model_validate(start).translate(backend)
    await peer.send("ready", model=model, sample_rate=options["output_rate"] or 8000)
    speaking = _Speech(backend, peer, model, options | {"request_id": visit.id})
    visit.forwarded = True
    try:
        while True:
            receiving = asyncio.create_task(peer.receive(MAX_SILENT_PEER_S))
            await asyncio.wait([receiving, speaking.task], return_when=asyncio.FIRST_COMPLETED)
            if speaking.task.done():
                return speaking.task.result()
            if speaking.busy and isinstance(receiving.exception(), DeadlineExceededError):
                continue  # The peer is listening.
            command = Command.model_validate_json(receiving.result())
            if command.type == "cancel":
                await speaking.cancel()
            else:
                speaking.add(command)
    finally:
        receiving.cancel()
        await asyncio.gather(receiving, speaking.stop(), return_exceptions=True)


async def conversion(backend: Backend, peer: Peer, start: dict[str, Any], visit: Visit) -> None:
    options = LiveStart.model_validate(start).model_dump()
    model = await backend.choose(options.pop("model"), "conversion", {"pcm": True} | options)
    visit.forwarded = True
    async with backend.client.live(model=model, request_id=visit.id, **options) as stream:
        opened = await stream.send(np.zeros(0, np.float32))
        await peer.send("ready", model=model, sample_rate=opened.sample_rate)
        odd = b""
        while isinstance(message := await peer.receive(LIVE_IDLE_S), bytes):
            whole = len(data := odd + message) // 2 * 2
            samples, odd = np.frombuffer(data[:whole], "<i2"), data[whole:]
            await peer.send_audio((await stream.send(samples)).pcm16())
        if Command.model_validate_json(message).type != "end":
            raise InvalidArgumentError("a live conversion takes only audio, and then `end`")
        await peer.send_audio((await stream.close()).pcm16())
