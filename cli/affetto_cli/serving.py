"""Getting a server: `affetto serve`, and the private one that other commands start."""

import os
import shutil
import signal
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text

if TYPE_CHECKING:
    from affetto_export.sizing import Sizing
    from affetto_server.launcher import Endpoints, Server
    from affetto_server.security import Security

TOKEN_VARIABLE = "AFFETTO_TOKEN"


@dataclass(frozen=True)
class Target:
    connection: dict[str, Any]
    """The arguments of either client."""
    pid: int | None = None
    run: Path | None = None
    """A private server's process and run folder."""


def _fill(
    folder: Path, models: Sequence[str] | None, checkpoints: Sequence[Path], exported: Path | None
) -> None:
    from affetto_export.cache import export_all
    from affetto_export.repository import fill

    if not exported:
        fill(folder, export_all(models, checkpoints), link=True)
    elif any(exported.glob("*/config.pbtxt")):
        shutil.copytree(exported, folder, dirs_exist_ok=True)
    else:
        raise InvalidArgumentError(f"{exported} is not a model repository")


@contextmanager
def scratch_repository(
    models: Sequence[str] | None, checkpoints: Sequence[Path], exported: Path | None = None
) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="affetto-") as folder:
        _fill(Path(folder), models, checkpoints, exported)
        yield Path(folder)


def _token(arguments: Namespace) -> str | None:
    if arguments.token_file:
        return read_text(arguments.token_file).strip()
    return os.environ.get(TOKEN_VARIABLE, "").strip() or None


def connection_to(arguments: Namespace) -> dict[str, Any]:
    from affetto_client import Tls

    tls = Tls(arguments.tls_ca) if arguments.tls or arguments.tls_ca else None
    return {"url": arguments.url, "token": _token(arguments), "tls": tls}


@contextmanager
def private_server(
    models: Sequence[str] | None,
    checkpoints: Sequence[Path],
    exported: Path | None = None,
    sizing: "Sizing | None" = None,
    ceiling: bool = False,
) -> Iterator[Target]:
    """With no `sizing` it is as small as the configs have it, and so starts soonest."""
    from affetto_server.launcher import BLS_THREADS, running_server

    with scratch_repository(models, checkpoints, exported) as folder:
        if ceiling:
            from affetto_export.ceiling import empty_stages

            empty_stages(folder)
        threads = sizing.apply(folder) if sizing else BLS_THREADS
        with running_server(folder, bls_threads=threads) as server:
            yield Target({"url": server.url}, server.process.pid, server.run)


def chosen_server(
    arguments: Namespace,
    models: Sequence[str] | None,
    sizing: "Sizing | None" = None,
    ceiling: bool = False,
) -> AbstractContextManager[Target]:
    """The one at the URL that was given, or else a private one."""
    if arguments.url is not None:
        return nullcontext(Target(connection_to(arguments)))
    if arguments.tls or arguments.tls_ca or arguments.token_file:
        raise InvalidArgumentError("--tls, --tls-ca and --token-file are for a server at --url")
    return private_server(models, arguments.checkpoint, None, sizing, ceiling)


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
    from affetto_export.sizing import Sizing, usable_cores
    from affetto_server.gateway.runner import running_gateway
    from affetto_server.launcher import running_server
    from affetto_server.supervisor import Supervisor

    if arguments.repository and (arguments.models or arguments.checkpoint):
        raise InvalidArgumentError(
            "--repository is served as it is: drop --models and --checkpoint"
        )
    if (gpu := arguments.target == "tensorrt") and not arguments.repository:
        raise InvalidArgumentError("--target tensorrt needs a --repository with engines")
    if arguments.cuda_graphs and not gpu:
        raise InvalidArgumentError("--cuda-graphs is for --target tensorrt")
    endpoints, security = _exposure(arguments)
    cores = arguments.cores or usable_cores()
    sizing = Sizing(
        cores, arguments.target, arguments.cuda_graphs, arguments.max_requests, arguments.fronts
    )

    def fill(folder: Path) -> int:
        _fill(folder, arguments.models, arguments.checkpoint, arguments.repository)
        return sizing.apply(folder)

    def launch() -> AbstractContextManager["Server"]:
        return running_server(repository, endpoints, False, security, arguments.target, threads)

    def announce(server: "Server") -> None:
        print(f"Serving gRPC on {endpoints.bracketed_host}:{endpoints.grpc_port}", flush=True)
        if arguments.gateway_port:
            scheme = "https" if server.tls else "http"
            where = f"{scheme}://{endpoints.bracketed_host}:{arguments.gateway_port}"
            print(f"Serving the page and the OpenAI API on {where}", flush=True)

    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    with ExitStack() as stack:
        repository = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="affetto-")))
        supervisor = Supervisor(repository, launch, fill)
        signal.signal(signal.SIGUSR1, lambda *_: supervisor.reload_wanted.set())
        if arguments.gateway_port:
            stack.enter_context(
                running_gateway(
                    endpoints, arguments.gateway_port, security, lambda: supervisor.ready
                )
            )
        threads = fill(repository)
        with suppress(KeyboardInterrupt):
            supervisor.run(announce)
