"""The gateway's endpoints."""

import base64
import hmac
import json
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from pathlib import Path
from typing import Any

from aiohttp import web
from pydantic import BaseModel, ConfigDict, ValidationError

from affetto_client import AffettoError, AsyncClient, InvalidArgumentError, UnauthenticatedError
from affetto_client.encoding import format_named
from affetto_server.gateway.openai import Speech
from affetto_spec.errors import UnavailableError
from affetto_spec.limits import MAX_FILE_BYTES

PAGE = Path(__file__).parent / "page"
MAX_JSON_BYTES, MAX_UPLOADS = 1 << 20, 8
HTTP_STATUS = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "NOT_FOUND": 404,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
PAGE_POLICY = "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'"

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Conversion(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: bytes
    model: str | None = None
    voice: str | None = None
    reference: bytes | None = None
    emotion: str | None = None
    intensity: float | None = None
    speed: float | None = None
    steps: int | None = None
    seed: int | None = None
    response_format: str = "wav"
    sample_rate: int | None = None


def _error(status: int, message: str, code: str, param: str | None = None) -> web.Response:
    """In OpenAI's shape."""
    kind = "invalid_request_error" if status < 500 else "server_error"
    body = {"error": {"message": message, "type": kind, "param": param, "code": code.lower()}}
    return web.json_response(
        body, status=status, headers={"Retry-After": "1"} if status == 503 else {}
    )


class Routes:
    def __init__(self, client: AsyncClient, token: str | None, ready: Callable[[], bool]) -> None:
        self._client, self._token, self._ready = client, token, ready
        self._uploads = 0

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_JSON_BYTES)
        app.router.add_post("/v1/audio/speech", self._speech)
        app.router.add_post("/v1/audio/conversions", self._conversion)
        app.router.add_get("/v1/audio/voices", self._voices)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/ready", self._readiness)
        app.router.add_get(r"/{name:|page\.js|page\.css}", self._page)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if self._token and request.path.startswith("/v1/"):
                given = request.headers.get("Authorization", "").encode(errors="replace")
                if not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
                    raise UnauthenticatedError("send the token as `Authorization: Bearer TOKEN`")
            return await handler(request)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])[:40] if problem["loc"] else None
            return _error(400, f"{name or 'the body'}: {problem['msg']}", "invalid_argument", name)
        except AffettoError as error:
            return _error(HTTP_STATUS.get(error.status, 500), str(error), error.status)
        except web.HTTPException as error:
            return _error(error.status, error.text or error.reason, error.reason.replace(" ", "_"))

    async def _speech(self, request: web.Request) -> web.StreamResponse:
        speech = Speech.model_validate_json((await request.read()).removeprefix(b"\xef\xbb\xbf"))
        events, media_type = (
            speech.stream_format == "sse",
            format_named(speech.response_format).media_type,
        )
        model, options = speech.translate(await self._client.voices())
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream" if events else media_type}
        )
        async with aclosing(self._client.stream(speech.input, model=model, **options)) as chunks:
            try:
                async for chunk in chunks:
                    await response.prepare(request)
                    delta = base64.b64encode(chunk.encoded).decode() if events else ""
                    await response.write(_event("delta", audio=delta) if events else chunk.encoded)
            except AffettoError:
                if not (response.prepared and request.transport):
                    raise
                request.transport.abort()  # So that a part cannot pass for the whole.
                return response
        await response.write_eof(_event("done") if events else b"")
        return response

    async def _conversion(self, request: web.Request) -> web.Response:
        if self._uploads >= MAX_UPLOADS:
            raise UnavailableError(f"the gateway is converting its limit of {MAX_UPLOADS} files")
        self._uploads += 1
        try:
            job = Conversion.model_validate(await _form(request))
            media_type, emotional = (
                format_named(job.response_format).media_type,
                job.reference or job.emotion,
            )
            audio = await self._client.convert(
                job.file,
                model=job.model or ("diff_emotion_vc" if emotional else "dualvc"),
                format=job.response_format,
                output_rate=job.sample_rate,
                **job.model_dump(exclude={"file", "model", "response_format", "sample_rate"}),
            )
        finally:
            self._uploads -= 1
        return web.Response(body=audio.encoded, content_type=media_type)

    async def _voices(self, _: web.Request) -> web.Response:
        return web.json_response(await self._client.voices())

    async def _models(self, _: web.Request) -> web.Response:
        names = (await self._client.voices())["models"]
        data = [
            {"id": name, "object": "model", "created": 0, "owned_by": "affetto"} for name in names
        ]
        return web.json_response({"object": "list", "data": data})

    async def _readiness(self, _: web.Request) -> web.Response:
        if not (self._ready() and await self._client.is_ready(timeout_s=3)):
            raise UnavailableError("the server is starting, restarting or stopping")
        return web.Response(text="ready\n")

    async def _page(self, request: web.Request) -> web.FileResponse:
        path = PAGE / (request.match_info["name"] or "index.html")
        return web.FileResponse(path, headers={"Content-Security-Policy": PAGE_POLICY})


def _event(kind: str, **fields: str) -> bytes:
    return f"data: {json.dumps({'type': f'speech.audio.{kind}', **fields})}\n\n".encode()


async def _form(request: web.Request) -> dict[str, Any]:
    limit = sum(MAX_FILE_BYTES.values())
    if (request.content_length or 0) > limit:
        raise InvalidArgumentError(f"the body is over the limit of {limit} bytes")
    try:
        form = await request.clone(client_max_size=limit).post()
    except ValueError as error:
        raise InvalidArgumentError(f"the body is not a multipart form: {error}") from error
    return {k: v.file.read() if isinstance(v, web.FileField) else v for k, v in form.items()}
