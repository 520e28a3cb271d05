"""Getting a server: `affetto serve`, and the private one that other commands start."""

import os
import shutil
import signal
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text

if TYPE_CHECKING:
    from affetto_server.launcher import Endpoints, Server
    from affetto_server.security import Security

TOKEN_VARIABLE = "AFFETTO_TOKEN"


@dataclass(frozen=True)
class Target:
    connection: dict[str, Any]
    """The arguments of either client."""
    pid: int | None = None
    """Of a private server."""


def _fill(models: Sequence[str] | None, checkpoints: Sequence[Path], folder: Path) -> None:
    from affetto_export.cache import export_all
    from affetto_export.repository import fill

    fill(folder, export_all(models, checkpoints), link=True)


@contextmanager
def scratch_repository(models: Sequence[str] | None, checkpoints: Sequence[Path]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="affetto-") as folder:
        _fill(models, checkpoints, Path(folder))
        yield Path(folder)


def _token(arguments: Namespace) -> str | None:
    if arguments.token_file:
        return read_text(arguments.token_file).strip()
    return os.environ.get(TOKEN_VARIABLE, "").strip() or None


@contextmanager
def chosen_server(arguments: Namespace, models: Sequence[str] | None) -> Iterator[Target]:
    """The one at the URL that was given, or else a private one."""
    from affetto_client import Tls

    if arguments.url is not None:
        tls = Tls(arguments.tls_ca) if arguments.tls or arguments.tls_ca else None
        yield Target({"url": arguments.url, "token": _token(arguments), "tls": tls})
        return
    if arguments.tls or arguments.tls_ca or arguments.token_file:
        raise InvalidArgumentError("--tls, --tls-ca and --token-file are for a server at --url")
    from affetto_server.launcher import running_server

    with scratch_repository(models, arguments.checkpoint) as folder, running_server(folder) as run:
        yield Target({"url": run.url}, run.process.pid)


def _exposure(arguments: Namespace) -> tuple["Endpoints", "Security"]:
    from affetto_server.launcher import Endpoints, settled
    from affetto_server.security import Security, is_loopback

    security = Security(_token(arguments), arguments.tls_cert, arguments.tls_key, arguments.tls_ca)
    if not (security.token or arguments.allow_anonymous or is_loopback(arguments.host)):
        raise InvalidArgumentError(
            f"anyone who can reach {arguments.host} could use this server; "
            f"set {TOKEN_VARIABLE}, or give --allow-anonymous"
        )
    if security.certificate and arguments.http_port:
        raise InvalidArgumentError("Triton's HTTP port has no TLS; drop --http-port")
    default = 0 if security.certificate else 8000
    http_port = default if arguments.http_port is None else arguments.http_port
    ports = arguments.grpc_port, http_port, arguments.metrics_port
    return settled(Endpoints(arguments.host, *ports)), security


def serve(arguments: Namespace) -> None:
    """Run a Triton server and its HTTP gateway until they are interrupted."""
    from affetto_export.repository import limit_requests
    from affetto_server.gateway.runner import running_gateway
    from affetto_server.launcher import running_server
    from affetto_server.supervisor import Supervisor

    if arguments.repository and (arguments.models or arguments.checkpoint):
        raise InvalidArgumentError(
            "--repository is served as it is: drop --models and --checkpoint"
        )
    if arguments.repository and not any(arguments.repository.glob("*/config.pbtxt")):
        raise InvalidArgumentError(f"{arguments.repository} is not a model repository")
    if (tensorrt := arguments.target == "tensorrt") and not arguments.repository:
        raise InvalidArgumentError("--target tensorrt needs a --repository with engines")
    endpoints, security = _exposure(arguments)

    def fill(folder: Path) -> None:
        if arguments.repository:
            shutil.copytree(arguments.repository, folder, dirs_exist_ok=True)
        else:
            _fill(arguments.models, arguments.checkpoint, folder)

    def announce(server: "Server") -> None:
        print(f"Serving gRPC on {endpoints.bracketed_host}:{endpoints.grpc_port}", flush=True)
        if arguments.gateway_port:
            scheme = "https" if server.tls else "http"
            where = f"{scheme}://{endpoints.bracketed_host}:{arguments.gateway_port}"
            print(f"Serving the page and the OpenAI API on {where}", flush=True)

    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    with ExitStack() as stack:
        repository = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="affetto-")))
        launch = partial(running_server, repository, endpoints, False, security, tensorrt)
        supervisor = Supervisor(repository, launch, fill)
        signal.signal(signal.SIGUSR1, lambda *_: supervisor.reload_wanted.set())
        if arguments.gateway_port:
            stack.enter_context(
                running_gateway(
                    endpoints, arguments.gateway_port, security, lambda: supervisor.ready
                )
            )
        fill(repository)
        if arguments.max_requests:
            limit_requests(repository, arguments.max_requests)
        with suppress(KeyboardInterrupt):
            supervisor.run(announce)
