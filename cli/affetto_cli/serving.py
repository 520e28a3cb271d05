"""`affetto serve`."""

import logging
import signal
import tempfile
from argparse import Namespace
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from affetto_cli.targets import TOKEN_VARIABLE, fill_repository, token_of
from affetto_spec.errors import InvalidArgumentError

if TYPE_CHECKING:
    from affetto_server.launch.launcher import Endpoints, Server
    from affetto_server.launch.security import Security


def _exposure(arguments: Namespace) -> tuple["Endpoints", "Security"]:
    from affetto_server.launch.launcher import Endpoints, settled
    from affetto_server.launch.security import Security, is_loopback

    security = Security(
        token_of(arguments), arguments.tls_cert, arguments.tls_key, arguments.tls_ca
    )
    if not (security.token or arguments.allow_anonymous or is_loopback(arguments.host)):
        raise InvalidArgumentError(
            f"anyone who can reach {arguments.host} could use this server; "
            f"set {TOKEN_VARIABLE}, or give --allow-anonymous"
        )
    if security.certificate and arguments.http_port:
        raise InvalidArgumentError("Triton's HTTP port has no TLS; drop --http-port")
    ports = {name: value for name, value in vars(arguments).items() if name.endswith("_port")}
    return settled(Endpoints(arguments.host, **ports)), security


def _check_options(arguments: Namespace) -> None:
    if arguments.repository and (arguments.models or arguments.checkpoint):
        raise InvalidArgumentError(
            "--repository is served as it is: drop --models and --checkpoint"
        )
    if (gpu := arguments.target == "tensorrt") and not arguments.repository:
        raise InvalidArgumentError("--target tensorrt needs a --repository with engines")
    if arguments.cuda_graphs and not gpu:
        raise InvalidArgumentError("--cuda-graphs is for --target tensorrt")


def _announce(endpoints: "Endpoints", server: "Server") -> None:
    host, scheme = endpoints.bracketed_host, "https" if server.tls else "http"
    print(f"Serving gRPC on {host}:{endpoints.grpc_port}", flush=True)
    if port := endpoints.gateway_port:
        print(f"Serving the page and the OpenAI API on {scheme}://{host}:{port}", flush=True)
    if port := endpoints.riva_port:
        print(f"Serving Riva's API on {host}:{port}", flush=True)


def serve(arguments: Namespace) -> None:
    """Run a Triton server and its gateway until they are interrupted."""
    from affetto_export.sizing import Sizing, usable_cores
    from affetto_server.gateway.access import Access
    from affetto_server.gateway.runner import gateway
    from affetto_server.launch.background import in_background
    from affetto_server.launch.launcher import Reporting, running_server
    from affetto_server.launch.supervisor import Supervisor

    _check_options(arguments)
    logging.getLogger("affetto_server").setLevel(arguments.log_level.upper())
    endpoints, security = _exposure(arguments)
    hosts = (name.lower() for name in (arguments.host, *arguments.allow_host))
    access = Access(security.token, tuple(arguments.allow_origin), tuple(hosts))
    reporting = Reporting(arguments.log_level, arguments.otlp_url, arguments.trace_every)
    target, cores = arguments.target, arguments.cores or usable_cores()
    sizing = Sizing(cores, target, arguments.cuda_graphs, arguments.max_requests, arguments.fronts)

    def fill(folder: Path) -> int:
        weights = arguments.models, arguments.checkpoint, arguments.repository
        fill_repository(folder, *weights, arguments.lexicon, arguments.voice_folder)
        return sizing.apply(folder)

    def launch() -> AbstractContextManager["Server"]:
        return running_server(repository, endpoints, False, security, target, threads, reporting)

    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    with ExitStack() as stack:
        repository = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="affetto-")))
        # NVIDIA's ONNX Runtime backend keeps its buffers in Triton's own process.
        supervisor = Supervisor(repository, launch, fill, watch_memory=target != "onnx-native")
        signal.signal(signal.SIGUSR1, lambda *_: supervisor.reload_wanted.set())
        service = gateway(endpoints, security, access, lambda: supervisor.ready)
        stack.enter_context(in_background(service))
        threads = fill(repository)
        with suppress(KeyboardInterrupt):
            supervisor.run(lambda server: _announce(endpoints, server))
