"""The gateway and Riva's service run in a thread of `affetto serve`."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from affetto_client import AsyncClient
from affetto_server.gateway import conversion
from affetto_server.gateway.access import Access
from affetto_server.gateway.app import Gateway
from affetto_server.gateway.backend import Backend
from affetto_server.launch.exporter import http_log
from affetto_server.launch.launcher import Endpoints
from affetto_server.launch.security import Security

SHUTDOWN_TIMEOUT_S = 2.0
"""Triton has drained by then. This is for responses that callers are still reading."""


@asynccontextmanager
async def gateway(
    endpoints: Endpoints, security: Security, access: Access, ready: Callable[[], bool]
) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        client = AsyncClient(endpoints.url, token=security.token, tls=security.own_tls(), retries=0)
        backend = Backend(await stack.enter_async_context(client), ready)
        stack.callback(conversion.workers.close)
        if endpoints.gateway_port:
            runner = web.AppRunner(
                Gateway(backend, access).application(),
                access_log=None,
                logger=http_log,
                auto_decompress=False,
                handler_cancellation=True,
                shutdown_timeout=SHUTDOWN_TIMEOUT_S,
            )
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            where = endpoints.host, endpoints.gateway_port
            await web.TCPSite(runner, *where, ssl_context=security.context()).start()
        if endpoints.riva_port:
            from affetto_server.gateway import riva

            address = f"{endpoints.bracketed_host}:{endpoints.riva_port}"
            await stack.enter_async_context(riva.serving(backend, access, address, security))
        yield
