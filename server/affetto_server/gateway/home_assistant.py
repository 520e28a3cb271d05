"""The Wyoming protocol, by which Home Assistant speaks. It has neither keys nor TLS."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any, cast

from pydantic import BaseModel, ValidationError
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.info import Attribution, Describe, Info, TtsProgram, TtsVoice
from wyoming.ping import Ping, Pong
from wyoming.tts import (
    Synthesize,
    SynthesizeChunk,
    SynthesizeStart,
    SynthesizeStop,
    SynthesizeStopped,
)

from affetto_server.common.keys import KEYLESS
from affetto_server.door.entry import Door
from affetto_server.gateway import voices
from affetto_server.gateway.backend import Backend, Reception
from affetto_server.gateway.errors import invalid
from affetto_server.gateway.openai import RATE, Voicing
from affetto_spec.errors import AffettoError, DeadlineExceededError, InvalidArgumentError
from affetto_spec.limits import MAX_READER_PAUSE_S, MAX_SILENT_PEER_S

MAX_EVENT_BYTES = 200_000
SAMPLES = RATE, 2, 1
"""The rate, the bytes in a sample, and the channels."""


class _Voice(BaseModel):
    name: str | None = None
    language: str | None = None
    speaker: str | None = None
    """We take this as the emotion."""


class _Data(BaseModel):
    """The package does not check the types of what it reads."""

    text: str = ""
    voice: _Voice | None = None


class _Peer:
    """The far end gets only so long to send or to read, and its events only so many bytes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self.readline = reader, writer, reader.readline

    async def readexactly(self, size: int) -> bytes:
        if size > MAX_EVENT_BYTES:
            raise InvalidArgumentError(f"an event is over the limit of {MAX_EVENT_BYTES} bytes")
        return await self._reader.readexactly(size)

    async def receive(self) -> Event:
        """Return the next event that is not a ping."""
        while True:
            try:
                async with asyncio.timeout(MAX_SILENT_PEER_S):
                    event = await async_read_event(cast(asyncio.StreamReader, self))
            except TimeoutError:
                raise DeadlineExceededError(f"no event came for {MAX_SILENT_PEER_S:g} s") from None
            except (LookupError, TypeError, AttributeError, RecursionError):
                raise InvalidArgumentError("this is not a Wyoming event") from None
            if event is None:  # The peer has left, or speaks another protocol.
                raise ConnectionResetError
            if not isinstance(event.data, dict):
                raise InvalidArgumentError("an event's data must be an object")
            if not Ping.is_type(event.type):
                return event
            await self.send(Pong(event.data.get("text")))

    async def send(self, message: Eventable) -> None:
        async with asyncio.timeout(MAX_READER_PAUSE_S):
            await async_write_event(message.event(), self._writer)


@asynccontextmanager
async def serving(door: Door, listener: socket.socket) -> AsyncIterator[None]:
    reception = Reception(door, "wyoming")

    async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = _Peer(reader, writer)
        try:
            with suppress(ConnectionError, TimeoutError, asyncio.IncompleteReadError):
                try:
                    await _converse(reception, peer)
                except AffettoError as error:
                    await peer.send(Error(str(error), error.status.lower()))
                writer.close()
                await asyncio.wait_for(writer.wait_closed(), MAX_READER_PAUSE_S)
        finally:
            writer.transport.abort()

    def protocol() -> asyncio.Protocol:
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(MAX_EVENT_BYTES), connected)

    async with door.lobby.listening(protocol, listener, None):
        yield


async def _converse(reception: Reception, peer: _Peer) -> None:
    """Events for other kinds of service are passed over, as the protocol expects."""
    with reception.visit(None) as backend:
        backend.visit.admit(KEYLESS)
        while True:
            event = await peer.receive()
            try:
                if Describe.is_type(event.type):
                    await peer.send(await _info(backend))
                elif Synthesize.is_type(event.type) or SynthesizeStart.is_type(event.type):
                    with backend.work():
                        await _speak(backend, peer, event)
            except ValidationError as error:
                raise invalid(error) from None


async def _info(backend: Backend) -> Info:
    catalogue = await backend.catalogue()
    models = voices.speaking(catalogue["models"]).values()
    names = {
        name: code
        for model in models
        for code in voices.languages_of(model)
        for name in voices.with_emotions(model, code)
    }
    common: dict[str, Any] = {
        "attribution": Attribution("Affetto", ""),
        "installed": True,
        "version": catalogue["release"],
    }
    listed = [
        TtsVoice(name, description=name.replace(".", ", "), languages=[code], **common)
        for name, code in names.items()
    ]
    program = TtsProgram(
        "affetto",
        description="Affetto",
        voices=listed,
        supports_synthesize_streaming=True,
        **common,
    )
    return Info(tts=[program])


async def _speak(backend: Backend, peer: _Peer, first: Event) -> None:
    asked, streamed = _Data.model_validate(first.data), SynthesizeStart.is_type(first.type)
    voice = asked.voice or _Voice()
    fields = {"voice": voice.name, "language": voice.language, "emotion": voice.speaker}
    voicing = Voicing.model_validate(fields)
    model, options = await voicing.translate(backend, asked.text)
    options["request_id"], backend.visit.forwarded = backend.visit.id, True
    chunks = backend.client.stream(
        _chunks(peer) if streamed else [asked.text], model=model, **options
    )
    await peer.send(AudioStart(*SAMPLES))
    async with aclosing(chunks):
        async for chunk in chunks:
            if chunk.encoded:
                await peer.send(AudioChunk(*SAMPLES, chunk.encoded))
    await peer.send(AudioStop())
    if streamed:
        await peer.send(SynthesizeStopped())


async def _chunks(peer: _Peer) -> AsyncIterator[str]:
    """Home Assistant also sends the whole text before it stops, for servers that cannot stream."""
    while not SynthesizeStop.is_type((event := await peer.receive()).type):
        if SynthesizeChunk.is_type(event.type):
            yield _Data.model_validate(event.data).text
