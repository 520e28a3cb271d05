"""`POST /v1/audio/speech`."""

import asyncio
import base64
import json
import math
from contextlib import ExitStack, aclosing

from aiohttp import web

from affetto_client import Audio
from affetto_client.encoding import format_named
from affetto_server.door.entry import Visit
from affetto_server.gateway.backend import Backend
from affetto_server.gateway.bodies import Body
from affetto_server.gateway.openai import Speech
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.limits import MAX_READER_PAUSE_S

WHOLE_FORMATS = ("wav", "flac")
"""Their headers state the length, and some libraries refuse a file without it."""
CHARACTERS_PER_TOKEN, TOKENS_PER_CHARACTER = 4, 1.3
"""`usage` counts no real tokens. These give numbers of the size that OpenAI's would have."""
STREAM_TIMEOUT_S = 3600.0


async def speak(backend: Backend, request: web.Request, visit: Visit) -> web.StreamResponse:
    with backend.work(), ExitStack() as held:
        body = Body(request, held, backend.door.uploads)
        speech = Speech.model_validate_json(await body.json())
        visit.input_bytes, events = body.size, speech.stream_format == "sse"
        if speech.timestamps and not events:
            raise InvalidArgumentError("timestamps come as events; set stream_format to sse")
        model, options = await speech.translate(backend, speech.input)
        options |= {"request_id": visit.id, "allow_empty": bool(speech.input)}
        media_type = (
            "text/event-stream" if events else format_named(speech.response_format).media_type
        )
        visit.forwarded = True
        if speech.response_format in WHOLE_FORMATS and not events:
            audio = await backend.client.synthesize(speech.input, model=model, **options)
            return await send_file(backend, request, media_type, audio.encoded)
        response = web.StreamResponse(headers={"Content-Type": media_type})
        chunks = backend.client.stream(
            speech.input, model=model, timeout_s=STREAM_TIMEOUT_S, **options
        )
        async with aclosing(chunks):
            try:
                async for chunk in chunks:
                    await response.prepare(request)
                    await _write(response, _events(chunk) if events else chunk.encoded)
            except (AffettoError, TimeoutError, ConnectionError):
                if not response.prepared:
                    raise
                return _cut(request, response)
    await response.write_eof(_event("done", usage=_usage(speech.input)) if events else b"")
    return response


async def send_file(
    backend: Backend, request: web.Request, media_type: str, data: bytes, **headers: str
) -> web.StreamResponse:
    with backend.door.unread.share() as hold:
        hold(len(data))
        response = web.StreamResponse(headers={"Content-Type": media_type, **headers})
        return await send(request, response, data)


async def send(
    request: web.Request, response: web.StreamResponse, data: bytes
) -> web.StreamResponse:
    """Send a whole body, but drop a caller who stops reading it."""
    response.content_length = len(data)
    try:
        await response.prepare(request)
        await _write(response, data)
    except (TimeoutError, ConnectionError):
        return _cut(request, response)
    return response


async def _write(response: web.StreamResponse, data: bytes, block: int = 1 << 18) -> None:
    for at in range(0, len(data), block):
        async with asyncio.timeout(MAX_READER_PAUSE_S):
            await response.write(data[at : at + block])


def _cut(request: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    """End the connection, so that a part cannot pass for the whole."""
    if request.transport:
        request.transport.abort()
    return response


def _usage(text: str) -> dict[str, int]:
    read, made = (
        math.ceil(len(text) / CHARACTERS_PER_TOKEN),
        math.ceil(len(text) * TOKENS_PER_CHARACTER),
    )
    return {"input_tokens": read, "output_tokens": made, "total_tokens": read + made}


def _events(chunk: Audio) -> bytes:
    words = _event("words", words=chunk.words) if chunk.words else b""
    return words + _event("delta", audio=base64.b64encode(chunk.encoded).decode())


def _event(kind: str, **fields: object) -> bytes:
    return f"data: {json.dumps({'type': f'speech.audio.{kind}', **fields})}\n\n".encode()
