"""What the door's HTTP ports share."""

import logging
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from aiohttp import web

from affetto_server.door.lobby import Lobby

SHUTDOWN_TIMEOUT_S = 2.0
"""The door has drained by then. This is for responses that callers are still reading."""


class _WithoutQuotes(logging.Filter):
    """aiohttp logs a malformed request with the offending line, which may hold a token."""

    def filter(self, record: logging.LogRecord) -> bool:
        kind, _, trace = record.exc_info or (None, None, None)
        if kind and issubclass(kind, aiohttp.http.HttpProcessingError):
            return False
        if kind:
            record.exc_info = Exception, Exception(kind.__name__), trace
        return True


log = logging.getLogger("affetto_server.http")
log.addFilter(_WithoutQuotes())


def session_to(path: Path, timeout_s: float | None) -> aiohttp.ClientSession:
    """Return a client of one of Triton's own HTTP sockets."""
    connector, timeout = aiohttp.UnixConnector(str(path)), aiohttp.ClientTimeout(timeout_s)
    return aiohttp.ClientSession(
        "http://triton", connector=connector, timeout=timeout, auto_decompress=False
    )


@asynccontextmanager
async def serving(
    app: web.Application, lobby: Lobby, listener: socket.socket, tls: ssl.SSLContext | None
) -> AsyncIterator[None]:
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=log,
        auto_decompress=False,
        handler_cancellation=True,
        shutdown_timeout=SHUTDOWN_TIMEOUT_S,
    )
    await runner.setup()
    try:
        assert runner.server
        async with lobby.listening(runner.server, listener, tls):
            yield
    finally:
        await runner.cleanup()
