"""The gateway's endpoints, and what is checked before any of them."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from aiohttp import web
from pydantic import ValidationError

from affetto_server.common.request_log import request_id
from affetto_server.door.entry import Door, Visit, bearer
from affetto_server.gateway import conversion, errors, openapi, sockets, speech, voices
from affetto_server.gateway.access import Access
from affetto_server.gateway.backend import Backend, Reception
from affetto_spec.errors import AffettoError, UnavailableError
from affetto_spec.wire import WARNINGS_HEADER

PAGE = Path(__file__).parent / "page"
PAGE_POLICY = "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'"
REQUEST_ID = web.RequestKey("request_id", str)

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Endpoint = Callable[[Backend, web.Request, Visit], Awaitable[web.StreamResponse]]


def application(door: Door) -> web.Application:
    return Gateway(door).application()


class Gateway:
    def __init__(self, door: Door) -> None:
        self._door, self._reception = door, Reception(door, "gateway")
        self._access = Access.of(door)

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._answer_errors])
        app.on_cleanup.append(conversion.stop_workers)
        app.on_response_prepare.append(self._add_headers)
        post, get, api = app.router.add_post, app.router.add_get, self._guarded
        post("/v1/audio/speech", api(speech.speak))
        post("/v1/audio/conversions", api(conversion.convert))
        for name, session in (("speech", sockets.speech), ("conversions", sockets.conversion)):
            endpoint = partial(sockets.serve, session)
            get(f"/v1/audio/{name}/stream", api(endpoint, token_in_header=False))
        get("/v1/audio/voices", api(_voices, token_in_header=False))
        get("/v1/models", api(_models))
        app.router.add_options("/v1/{path:.*}", api(_preflight, token_in_header=False))
        get("/openapi.json", _description)
        get("/ready", self._readiness)
        get(r"/{name:|\w+\.(?:js|css)}", _page)
        return app

    def _guarded(self, endpoint: Endpoint, token_in_header: bool = True) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            with self._reception.visit(request[REQUEST_ID]) as backend:
                try:
                    self._access.check_site(request)
                    if token_in_header:
                        backend.identify(bearer(request.headers.get("Authorization")))
                    return await endpoint(backend, request, backend.visit)
                except ValidationError as error:
                    raise errors.invalid(error) from None
                except web.HTTPException as error:
                    raise errors.HttpError(error) from None

        return handle

    @web.middleware
    async def _answer_errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        request[REQUEST_ID] = request_id(request.headers.get("X-Request-Id"))
        try:
            return await handler(request)
        except AffettoError as error:
            return errors.response_for(error)
        except web.HTTPException as error:
            return errors.response_for(errors.HttpError(error))

    async def _add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        if REQUEST_ID in request:
            response.headers["X-Request-Id"] = request[REQUEST_ID]
        if (origin := request.headers.get("Origin")) and self._access.allows(origin):
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Access-Control-Expose-Headers"] = (
                f"X-Request-Id, Retry-After, {WARNINGS_HEADER}"
            )
            response.headers["Vary"] = "Origin"

    async def _readiness(self, _: web.Request) -> web.Response:
        self._door.check_ready()
        if not await self._door.is_ready():
            raise UnavailableError("Triton does not answer")
        return web.Response(text="ready\n")


async def _preflight(_: Backend, request: web.Request, __: Visit) -> web.Response:
    allowed = {
        "Access-Control-Allow-Methods": "GET, POST",
        "Access-Control-Allow-Headers": "Authorization, *",
        "Access-Control-Max-Age": "600",
    }
    return web.Response(status=204, headers=allowed)


async def _voices(backend: Backend, request: web.Request, _: Visit) -> web.Response:
    """Open WebUI reads the list `voices`."""
    known = backend.identify_if_sent(request.headers.get("Authorization"))
    catalogue = await backend.catalogue()
    names = voices.voices_of(voices.speaking(catalogue["models"], with_clones=known))
    listed = {"voices": [{"id": name, "name": name} for name in names]}
    return web.json_response({**catalogue, **listed} if known else listed)


async def _models(backend: Backend, *_: object) -> web.Response:
    names = (await backend.catalogue())["models"]
    data = [{"id": name, "object": "model", "created": 0, "owned_by": "affetto"} for name in names]
    return web.json_response({"object": "list", "data": data})


async def _description(_: web.Request) -> web.Response:
    return web.json_response(openapi.description())


async def _page(request: web.Request) -> web.FileResponse:
    path = PAGE / (request.match_info["name"] or "index.html")
    return web.FileResponse(path, headers={"Content-Security-Policy": PAGE_POLICY})
