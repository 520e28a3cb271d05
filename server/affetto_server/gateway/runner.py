"""Running the gateway in a thread of `affetto serve`."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from aiohttp import web

from affetto_client import AsyncClient
from affetto_server.gateway.routes import Routes
from affetto_server.launcher import Endpoints
from affetto_server.security import Security
from affetto_spec.errors import InvalidArgumentError

# Triton has drained by then; this is for responses that callers are still reading.
SHUTDOWN_TIMEOUT_S = 5.0


@contextmanager
def running_gateway(
    endpoints: Endpoints, port: int, security: Security, ready: Callable[[], bool]
) -> Iterator[None]:
    listening: Future[None] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        async with AsyncClient(
            endpoints.url, token=security.token, tls=security.own_tls(), retries=0
        ) as client:
            app = Routes(client, security.token, ready).application()
            runner = web.AppRunner(
                app, access_log=None, handler_cancellation=True, shutdown_timeout=SHUTDOWN_TIMEOUT_S
            )
            await runner.setup()
            await web.TCPSite(runner, endpoints.host, port, ssl_context=security.context()).start()
            listening.set_result(None)
            await asyncio.wrap_future(stop)
            await runner.cleanup()

    def run() -> None:
        try:
            asyncio.run(serve())
        except Exception as error:
            listening.set_exception(error)

    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        listening.result()
    except (OSError, OverflowError) as error:
        raise InvalidArgumentError(
            f"the gateway cannot listen on port {port}: {error}; change --gateway-port, or give 0"
        ) from error
    try:
        yield
    finally:
        stop.set_result(None)
        thread.join()
