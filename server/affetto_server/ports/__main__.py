"""A process of the door. It serves every public port, and does as the launcher tells it."""

import asyncio
import logging
import resource
import signal
import socket
import sys
from contextlib import AsyncExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any

import uvloop

from affetto_server.common import metrics
from affetto_server.common.housekeeping import keep_tidy
from affetto_server.common.keys import Keys
from affetto_server.common.settings import Settings
from affetto_server.door import rpc
from affetto_server.door.entry import Door
from affetto_server.door.kserve import KServe

NOTICE_S = 1.0
"""For a proxy to see that the server is not ready, while its refusals are still clean ones."""


async def _listen(
    door: Door, protocol: str, listener: socket.socket, stack: AsyncExitStack
) -> None:
    """A protocol's libraries are loaded only if its port is open."""
    exposure = door.settings.exposure
    if protocol == "grpc":
        service = rpc.serving(KServe(door).handlers(), door.lobby, listener, exposure.tls("h2"))
    elif protocol == "riva":
        from affetto_server.gateway.riva import Synthesis

        service = rpc.serving(Synthesis(door).handlers(), door.lobby, listener, exposure.tls("h2"))
    elif protocol == "wyoming":
        from affetto_server.gateway import home_assistant

        service = home_assistant.serving(door, listener)
    else:
        from affetto_server.gateway import app
        from affetto_server.ports import exporter, triton_http, web_server

        module = {"gateway": app, "metrics": exporter, "http": triton_http}[protocol]
        tls = None if protocol == "metrics" else exposure.tls("http/1.1")
        service = web_server.serving(module.application(door), door.lobby, listener, tls)
    await stack.enter_async_context(service)


async def _obey(door: Door, order: str, argument: Any) -> None:
    if order == "set_keys":
        door.keys = argument
    elif order == "set_ready":
        door.set_ready(argument)
    else:
        door.set_ready(False)
        await asyncio.sleep(NOTICE_S)
        with suppress(TimeoutError):
            await asyncio.wait_for(door.idle.wait(), argument)


async def _serve(pipe: Connection, settings: Settings, ports: dict[str, int], keys: Keys) -> None:
    logging.getLogger("affetto_server").setLevel(settings.log_level)
    async with AsyncExitStack() as stack:
        try:
            metrics.reserve_files()
            door = Door(settings, keys)
            for protocol, descriptor in ports.items():
                await _listen(door, protocol, socket.socket(fileno=descriptor), stack)
        except Exception as error:
            await asyncio.to_thread(pipe.recv)
            return pipe.send(str(error))
        stack.callback(keep_tidy())
        with suppress(EOFError, ConnectionError):
            while True:
                await _obey(door, *await asyncio.to_thread(pipe.recv))
                pipe.send(None)
    return None


def main() -> None:
    logging.basicConfig(format="%(message)s")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals every process, before a drain.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    pipe = Connection(sys.stdin.fileno())
    uvloop.run(_serve(pipe, *pipe.recv()))


if __name__ == "__main__":
    main()
