"""`--http-port`: Triton's own HTTP API, under the door's keys and limits."""

import asyncio
import re
from contextlib import ExitStack
from functools import partial

import aiohttp
from aiohttp import web

from affetto_server.common.settings import HTTP_SOCKET
from affetto_server.common.tickets import PARAMETER, Ticket
from affetto_server.door.entry import Door, Visit, bearer
from affetto_server.door.kserve import LARGEST_REQUESTS
from affetto_server.door.sequences import is_live
from affetto_server.gateway import errors
from affetto_server.gateway.access import Access
from affetto_server.gateway.bodies import Body
from affetto_server.gateway.speech import send
from affetto_server.ports.web_server import session_to
from affetto_spec.errors import AffettoError, InvalidArgumentError, UnavailableError
from affetto_spec.limits import SMALL_FILE_BYTES
from affetto_spec.wire import TOKEN_HEADER

PATHS = re.compile(
    r"/v2(?:/health/(?:live|ready)"
    r"|/models/(?P<model>\w+)(?:/versions/\d+)?(?:/(?:ready|config|stats|infer|generate))?)?",
    re.ASCII,
)
HEADERS = "Content-Type", "Content-Encoding", "Inference-Header-Content-Length"
"""Only these pass, either way."""


def application(door: Door) -> web.Application:
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", partial(_handle, door))
    return app


async def _handle(door: Door, request: web.Request) -> web.StreamResponse:
    """Errors have Triton's shape, and its status for a wrong token."""
    try:
        with door.visit(None, "http") as visit, ExitStack() as held:
            return await _forward(door, request, visit, held)
    except web.HTTPException as error:
        return web.json_response({"error": error.text}, status=error.status)
    except AffettoError as error:
        status = 403 if error.status == "UNAUTHENTICATED" else errors.HTTP_STATUS.get(error.status)
        return web.json_response({"error": str(error)}, status=status or 500)


async def _forward(
    door: Door, request: web.Request, visit: Visit, held: ExitStack
) -> web.StreamResponse:
    visit.forwarded = request.method == "GET"
    Access.of(door).check_site(request)
    if not (path := PATHS.fullmatch(request.path)):
        raise web.HTTPForbidden(text="this API is restricted: no caller may use it")
    if not request.path.endswith(("/live", "/ready")):
        given = request.headers.get(TOKEN_HEADER), bearer(request.headers.get("Authorization"))
        visit.admit(door.identify(*given))
    if model := path["model"]:
        door.check_public(model)
        visit.model = model
    body, headers = (
        b"",
        {name: request.headers[name] for name in HEADERS if name in request.headers},
    )
    if request.method == "POST":
        if is_live(model or "") or "Content-Encoding" in headers:
            raise InvalidArgumentError("live streams and compressed requests need gRPC")
        held.enter_context(door.work(visit))
        body = await Body(request, held, door.uploads).read(
            LARGEST_REQUESTS.get(model, SMALL_FILE_BYTES)
        )
        headers[PARAMETER] = Ticket(visit.key).signed(door.settings.secret)
        visit.forwarded = True
    elif request.path.endswith("/ready"):
        door.check_ready()
    # Triton would take a closed connection for a cancellation.
    status, passed, answer = await asyncio.shield(_ask(door, request, headers, body))
    held.enter_context(door.unread.share())(len(answer))
    return await send(request, web.StreamResponse(status=status, headers=passed), answer)


async def _ask(
    door: Door, request: web.Request, headers: dict[str, str], body: bytes
) -> tuple[int, dict[str, str], bytes]:
    try:
        async with (
            session_to(door.settings.sockets / HTTP_SOCKET, None) as triton,
            triton.request(
                request.method,
                request.path,
                headers=headers,
                data=body,
                skip_auto_headers=("Accept-Encoding", "Content-Type"),
            ) as answer,
        ):
            passed = {name: answer.headers[name] for name in HEADERS if name in answer.headers}
            return answer.status, passed, await answer.read()
    except aiohttp.ClientError:
        raise UnavailableError("Triton is not running; try again") from None
