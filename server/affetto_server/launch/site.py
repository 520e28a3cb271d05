"""What outlasts each Triton: a private folder, and the door in front of it."""

import math
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from affetto_server.common import metrics
from affetto_server.common.keys import Keys
from affetto_server.common.settings import Exposure, Settings
from affetto_server.launch.doors import Doors
from affetto_server.launch.endpoints import LOOPBACK, Endpoints
from affetto_server.launch.installation import python_environment

GRPC_SOCKET = "grpc:1"
"""Triton joins an address and a port, even for a Unix socket."""
LOG = "server.log"
CORES_PER_DOOR = 4


def doors_for(cores: int) -> int:
    return math.ceil(cores / CORES_PER_DOOR)


@dataclass(frozen=True)
class Entrance:
    """How a server is reached. By default that is gRPC alone, on a free port of loopback."""

    endpoints: Endpoints = field(default_factory=Endpoints)
    exposure: Exposure = field(default_factory=Exposure)
    keys: Keys = None
    doors: int = 1
    triton_port: int = 0
    """Triton's own gRPC listens here on loopback, in place of its private socket."""


@dataclass(frozen=True)
class Site:
    settings: Settings
    doors: Doors
    output: IO[bytes] | None
    """A private server's log. Any other logs to standard error."""


@contextmanager
def open_site(
    repository: Path, entrance: Entrance, log_level: str = "info", private: bool = False
) -> Iterator[Site]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="affetto-")))
        stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        sockets = Path(f"/proc/{os.getpid()}/fd/{descriptor}")
        doors = Doors(entrance.endpoints, entrance.doors, entrance.keys)
        stack.callback(doors.close, gently=not private)
        triton: str | tuple[str, int] = str(sockets / GRPC_SOCKET)
        if port := entrance.triton_port:
            Endpoints(LOOPBACK, {"triton-grpc": port}).listen("triton-grpc").close()
            triton = LOOPBACK, port
        secret, exposure = secrets.token_hex(16), entrance.exposure
        settings = Settings(
            folder, sockets, repository.resolve(), triton, secret, exposure, log_level.upper()
        )
        output = stack.enter_context((folder / LOG).open("ab")) if private else None
        doors.start(settings, python_environment() | {metrics.VARIABLE: str(folder)}, output)
        yield Site(settings, doors, output)
