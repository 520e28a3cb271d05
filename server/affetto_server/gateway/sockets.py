"""The WebSockets: text in as it is written, and live conversion."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, aclosing, suppress
from typing import Any, Literal, NamedTuple

import numpy as np
from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from affetto_client import Audio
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
UPDATE_CHARACTERS = 100
"""A waiting update counts as this much text."""


class _Typed(BaseModel):
    type: Literal["text", "flush", "update", "cancel", "end"]


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: Literal["text", "flush", "cancel", "end"]
    text: str = ""


class Update(BaseModel):
    """The fields of `start` that may change between utterances. A null restores the default."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["update"]
    voice: str | None = None
    language: str | None = None
    emotion: str | None = None
    intensity: float | None = None
    instructions: str | None = Field(None, max_length=10_000)
    speed: float | None = None
    volume_db: float | None = None
    seed: int | None = None

    def applied_to(self, voicing: Voicing) -> Voicing:
        changes = self.model_dump(exclude_unset=True, exclude={"type"})
        if changes.keys() & {"emotion", "instructions"} or "." in (self.voice or ""):
            changes = dict.fromkeys(("emotion", "intensity", "instructions", "reference")) | changes
        return voicing.model_copy(update=changes)


class Setting(NamedTuple):
    model: str
    options: Any


class LiveStart(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    voice: str | None = None
    sample_rate: int = SAMPLE_RATE
    output_rate: int | None = None
    warnings: bool = False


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


def _command(message: str | bytes) -> Command | Update:
    kind = Update if _Typed.model_validate_json(message).type == "update" else Command
    return kind.model_validate_json(message)


class _Speech:
    """Text up to a flush is one utterance. A task speaks them in turn, and `cancel` replaces it."""

    def __init__(self, backend: Backend, peer: Peer, setting: Setting) -> None:
        self._backend, self._peer, self._latest = backend, peer, setting
        self._begin()

    def _begin(self) -> None:
        self._commands, self._waiting = asyncio.Queue[Command | Setting](), 0
        self.busy = False
        self.task = asyncio.create_task(self._speak(self._latest))

    def add(self, command: Command | Setting) -> None:
        if isinstance(command, Setting):
            self._latest = command
        self._waiting += _size(command)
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

    async def _speak(self, setting: Setting) -> None:
        last = "flush"

        async def fragments(held: ExitStack) -> AsyncIterator[str]:
            """The utterance is at work from its first text, so a drain lets it finish."""
            nonlocal last, setting
            working = False
            while True:
                self.busy = False
                command = await self._commands.get()
                self._waiting, self.busy = self._waiting - _size(command), True
                if isinstance(command, Setting):
                    last, setting = "update", command
                    return
                if command.text and not working:
                    working = True
                    held.enter_context(self._backend.work())
                yield command.text
                if (last := command.type) != "text":
                    return

        while last != "end":
            with ExitStack() as held:
                options = setting.options | {"request_id": self._backend.visit.id}
                chunks = self._backend.client.stream(
                    fragments(held), model=setting.model, **options
                )
                async with aclosing(chunks):
                    async for chunk in chunks:
                        if chunk.words:
                            await self._peer.send("words", words=chunk.words)
                        await self._peer.send_audio(chunk.encoded)
                if last == "flush":
                    await self._peer.send("flushed")
                elif last == "update":
                    await self._peer.send("updated", model=setting.model)


def _size(command: Command | Setting) -> int:
    return UPDATE_CHARACTERS if isinstance(command, Setting) else len(command.text) + 1


async def speech(backend: Backend, peer: Peer, start: dict[str, Any], visit: Visit) -> None:
    voicing = Voicing.model_validate(start)
    first = Setting(*await voicing.translate(backend))
    await peer.send("ready", model=first.model, sample_rate=first.options["output_rate"] or 8000)
    speaking = _Speech(backend, peer, first)
    visit.forwarded = True
    try:
        while True:
            receiving = asyncio.create_task(peer.receive(MAX_SILENT_PEER_S))
            await asyncio.wait([receiving, speaking.task], return_when=asyncio.FIRST_COMPLETED)
            if speaking.task.done():
                return speaking.task.result()
            if speaking.busy and isinstance(receiving.exception(), DeadlineExceededError):
                continue  # The peer is listening.
            command = _command(receiving.result())
            if isinstance(command, Update):
                voicing = command.applied_to(voicing)
                speaking.add(Setting(*await voicing.translate(backend)))
            elif command.type == "cancel":
                await speaking.cancel()
            else:
                speaking.add(command)
    finally:
        receiving.cancel()
        await asyncio.gather(receiving, speaking.stop(), return_exceptions=True)


async def conversion(backend: Backend, peer: Peer, start: dict[str, Any], visit: Visit) -> None:
    options = LiveStart.model_validate(start).model_dump()
    warns = options.pop("warnings")

    async def answer(audio: Audio) -> None:
        for warning in audio.warnings if warns else ():
            await peer.send("warning", **warning)
        await peer.send_audio(audio.pcm16())

    model = await backend.choose(options.pop("model"), "conversion", {"pcm": True} | options)
    visit.forwarded = True
    async with backend.client.live(model=model, request_id=visit.id, **options) as stream:
        opened = await stream.send(np.zeros(0, np.float32))
        await peer.send("ready", model=model, sample_rate=opened.sample_rate)
        odd = b""
        while isinstance(message := await peer.receive(LIVE_IDLE_S), bytes):
            whole = len(data := odd + message) // 2 * 2
            samples, odd = np.frombuffer(data[:whole], "<i2"), data[whole:]
            await answer(await stream.send(samples))
        if Command.model_validate_json(message).type != "end":
            raise InvalidArgumentError("a live conversion takes only audio, and then `end`")
        await answer(await stream.close())
