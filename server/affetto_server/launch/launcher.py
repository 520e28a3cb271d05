"""Starting a Triton server, and stopping it so that nothing is left behind."""

import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import grpc
import psutil
from tritonclient.grpc import service_pb2, service_pb2_grpc

from affetto_client import Client, Tls
from affetto_client.connection import open_channel
from affetto_client.messages import typed_errors
from affetto_server.common import draining, metrics, request_log, run_folder
from affetto_server.launch.background import in_background
from affetto_server.launch.installation import find_installation
from affetto_server.launch.process import hide_secrets, remove_shared_memory, triton_process
from affetto_server.launch.security import CONTROL_HEADER, Security
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.limits import BLS_THREADS
from affetto_spec.manifest import Target
from affetto_spec.wire import GRPC_HEADER_PREFIX

LOOPBACK = "127.0.0.1"
START_TIMEOUT_S = 120.0
DRAIN_TIMEOUT_S, EXIT_TIMEOUT_S = 30, 10
KEEPALIVE_MS = 60_000
"""A peer that has vanished is dropped after this, with all that it left unread."""


@dataclass(frozen=True)
class Endpoints:
    """A gRPC port of 0 takes a free one; another port of 0 is not opened."""

    host: str = LOOPBACK
    grpc_port: int = 0
    http_port: int = 0
    metrics_port: int = 0
    gateway_port: int = 0
    riva_port: int = 0

    @property
    def bracketed_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def url(self) -> str:
        """Return where this machine reaches the gRPC port."""
        host = {"0.0.0.0": LOOPBACK, "[::]": "[::1]"}.get(self.bracketed_host, self.bracketed_host)
        return f"{host}:{self.grpc_port}"


@dataclass(frozen=True)
class Reporting:
    log_level: str = "info"
    otlp_url: str | None = None
    trace_every: int = 100

    def triton_options(self) -> list[str]:
        shown = {"info": self.log_level == "debug", "warning": self.log_level != "error"}
        options = [f"--log-{level}={str(on).lower()}" for level, on in shown.items()]
        tracing = (
            "mode=opentelemetry",
            "level=TIMESTAMPS",  # The next level up would record tensors, and so callers' text.
            f"rate={self.trace_every}",
            "count=-1",
            f"opentelemetry,url={self.otlp_url}",
            "opentelemetry,resource=service.name=affetto",
        )
        return options + [f"--trace-config={setting}" for setting in tracing if self.otlp_url]


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[bytes]
    run: Path
    tls: Tls | None
    token: str | None = field(repr=False)
    control_secret: str = field(repr=False)

    def control(self, method: str, model: str) -> None:
        """Call Triton's `RepositoryModelLoad` or `RepositoryModelUnload`."""
        with open_channel(grpc, self.url, self.tls) as channel, typed_errors(self.url):
            getattr(service_pb2_grpc.GRPCInferenceServiceStub(channel), method)(
                getattr(service_pb2, f"{method}Request")(model_name=model),
                START_TIMEOUT_S,
                [(GRPC_HEADER_PREFIX + CONTROL_HEADER, self.control_secret)],
            )


@contextmanager
def running_server(
    repository: Path,
    endpoints: Endpoints | None = None,
    private: bool = True,
    security: Security | None = None,
    target: Target = "onnx",
    bls_threads: int = BLS_THREADS[0],
    reporting: Reporting | None = None,
) -> Iterator[Server]:
    """Yield a server whose models are all ready. The calling thread must outlive it.

    A private server keeps its log to itself and is killed at the end; any other logs to standard
    error and first finishes the requests that it has accepted.
    Each front instance can have `bls_threads` calls to its stages under way at once.
    """
    security = security or Security()
    endpoints = settled(replace(endpoints or Endpoints(), gateway_port=0, riva_port=0))
    installation, reporting = find_installation(target), reporting or Reporting()
    prefix = f"affetto_{secrets.token_hex(6)}_"
    secret = secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="affetto-") as run, ExitStack() as stack:
        command = [
            *installation.command(Path(run), repository),
            f"--model-repository={repository.resolve()}",
            # So that new weights can load; all the while, the server is still ready.
            *("--model-control-mode=explicit", "--load-model=*", "--strict-readiness=false"),
            f"--backend-config=python,shm-region-prefix-name={prefix}",
            # Each state in this pool keeps its last message, which may be a whole upload.
            "--grpc-infer-allocation-pool-size=1",
            f"--backend-config=python,thread-pool-size={bls_threads}",
            "--disable-auto-complete-config",
            *reporting.triton_options(),
            f"--grpc-keepalive-time={KEEPALIVE_MS}",
            f"--exit-timeout-secs={EXIT_TIMEOUT_S}",
            f"--grpc-address={endpoints.bracketed_host}",
            f"--grpc-port={endpoints.grpc_port}",
            *security.triton_options(secret),
        ]
        address = f"ipv6:{endpoints.host}" if ":" in endpoints.host else endpoints.host
        http = [f"--http-address={address}", f"--http-port={endpoints.http_port}"]
        command += http if endpoints.http_port else ["--allow-http=false"]
        own = settled(Endpoints()).grpc_port if endpoints.metrics_port else 0
        scraped = [f"--metrics-address={LOOPBACK}", f"--metrics-port={own}"]
        command += scraped if own else ["--allow-metrics=false"]
        log = Path(run, "triton.log")
        environment = installation.environment() | {
            run_folder.VARIABLE: run,
            metrics.VARIABLE: run,
            request_log.LEVEL_VARIABLE: reporting.log_level.upper(),
        }
        stack.callback(remove_shared_memory, prefix)
        output = stack.enter_context(log.open("wb")) if private else None
        process = stack.enter_context(
            triton_process(command, environment, output, target == "tensorrt")
        )
        tls = security.own_tls()
        server = Server(endpoints.url, process, Path(run), tls, security.token, secret)
        others = (endpoints.host, endpoints.http_port), (LOOPBACK, own)
        if problem := _wait_until_ready(server, [address for address in others if address[1]]):
            lines = log.read_text(errors="replace").splitlines() if private else []
            errors = [line for line in lines if "failed to load" in line] or lines[-1:]
            raise AffettoError(f"Triton {problem}: {errors[0] if errors else 'see its log'}")
        if own:
            from affetto_server.launch.exporter import exporting

            where, url = (
                (endpoints.host, endpoints.metrics_port),
                f"http://{LOOPBACK}:{own}/metrics",
            )
            stack.enter_context(in_background(exporting(*where, Path(run), repository, url)))
        if not private:
            stack.callback(_stop_gently, process, Path(run))
        yield server


def settled(endpoints: Endpoints) -> Endpoints:
    """Return them with the gRPC port chosen, and fail early and clearly on a taken port."""
    family = socket.AF_INET6 if ":" in endpoints.host else socket.AF_INET
    ports = {name: port for name, port in vars(endpoints).items() if name.endswith("_port")}
    with ExitStack() as stack:
        bound = []
        for name, port in ports.items():
            if not (port or name == "grpc_port"):
                continue
            try:
                listener = socket.create_server((endpoints.host, port), family=family)
            except (OSError, OverflowError) as error:
                raise InvalidArgumentError(
                    f"cannot listen on {endpoints.host} port {port}: {error}; "
                    f"change --{name.replace('_', '-')}"
                ) from error
            bound.append(int(stack.enter_context(listener).getsockname()[1]))
        return replace(endpoints, grpc_port=bound[0])


def _wait_until_ready(server: Server, others: Sequence[tuple[str, int]]) -> str | None:
    """Triton answers on gRPC a moment before it opens its `others`, for HTTP and metrics."""
    deadline = time.monotonic() + START_TIMEOUT_S
    triton, hidden = psutil.Process(server.process.pid), False
    with Client(server.url, tls=server.tls) as client:
        while not (hidden and client.is_ready() and all(map(_is_open, others))):
            # Once it is loading a model, it has made its own copy of its arguments.
            if not hidden and (hidden := server.process.poll() is None and bool(triton.children())):
                hide_secrets(triton.pid, [*filter(None, [server.token]), server.control_secret])
            if server.process.poll() is not None:
                return f"exited with status {server.process.returncode} while starting"
            if time.monotonic() > deadline:
                return f"was not ready within {START_TIMEOUT_S:.0f} s"
            time.sleep(0.05)
    return None


def _is_open(address: tuple[str, int]) -> bool:
    with suppress(OSError), socket.create_connection(address, timeout=1):
        return True
    return False


def _stop_gently(process: subprocess.Popen[bytes], run: Path) -> None:
    if process.poll() is None:
        draining.drain(run, DRAIN_TIMEOUT_S)
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(2 * EXIT_TIMEOUT_S)
