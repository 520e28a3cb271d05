"""Starting a Triton server, and stopping it so that nothing is left behind."""

import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from affetto_client import Client
from affetto_client.connection import open_channel
from affetto_client.messages import typed_errors
from affetto_server.common import metrics, request_log, run_folder, tickets
from affetto_server.common.configs import Config, configs_in
from affetto_server.common.settings import HTTP_SOCKET, METRICS_SOCKET, RUN
from affetto_server.launch.installation import find_installation
from affetto_server.launch.process import remove_shared_memory, triton_process
from affetto_server.launch.reloading import PUBLIC
from affetto_server.launch.site import LOG, Entrance, Site, open_site
from affetto_spec.errors import AffettoError
from affetto_spec.limits import BLS_THREADS
from affetto_spec.manifest import Deployment
from affetto_spec.wire import GRPC_HEADER_PREFIX

START_TIMEOUT_S = 120.0
DRAIN_TIMEOUT_S, EXIT_TIMEOUT_S = 30, 10
ENSEMBLES = Deployment(triton_ensembles=True)
"""This is how the configs are served until `Sizing` has fitted them to something else."""
CONTROL_HEADER = "affetto-control"
CONTROL_APIS = "model-repository,shared-memory,trace,logging"
"""These can read or write the server's memory and files, even through Triton's own port."""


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
    site: Site
    deployment: Deployment
    process: subprocess.Popen[bytes]
    control_secret: str = field(repr=False)

    @property
    def url(self) -> str:
        """Where this machine reaches the door."""
        return self.site.doors.endpoints.url

    @property
    def triton_url(self) -> str:
        where = self.site.settings.triton
        return f"unix:{where}" if isinstance(where, str) else f"{where[0]}:{where[1]}"

    @property
    def run(self) -> Path:
        return self.site.settings.folder / RUN

    def control(self, method: str, model: str) -> None:
        """Call Triton's `RepositoryModelLoad` or `RepositoryModelUnload`."""
        with open_channel(grpc, self.triton_url, None) as channel, typed_errors("Triton"):
            getattr(service_pb2_grpc.GRPCInferenceServiceStub(channel), method)(
                getattr(service_pb2, f"{method}Request")(model_name=model),
                START_TIMEOUT_S,
                [(GRPC_HEADER_PREFIX + CONTROL_HEADER, self.control_secret)],
            )


@contextmanager
def running_server(
    repository: Path, deployment: Deployment = ENSEMBLES, entrance: Entrance | None = None
) -> Iterator[Server]:
    """Yield a private server, which keeps its log to itself and is killed at the end."""
    with (
        open_site(repository, entrance or Entrance(), private=True) as site,
        running_triton(site, deployment, Reporting()) as server,
    ):
        yield server


@contextmanager
def running_triton(site: Site, deployment: Deployment, reporting: Reporting) -> Iterator[Server]:
    """Yield a server whose models are all ready. The calling thread must outlive it.

    Unless it is private, it finishes the requests that it has accepted before it stops.
    """
    settings, installation = site.settings, find_installation(deployment)
    configs = _to_load(site, deployment)
    prefix, secret = f"affetto_{secrets.token_hex(6)}_", secrets.token_hex(16)
    with ExitStack() as stack:
        (run := settings.folder / RUN).mkdir()
        stack.callback(shutil.rmtree, run)
        command = [
            *installation.command(run, settings.repository),
            f"--model-repository={settings.repository}",
            # So that new weights can load; all the while, the server is still ready.
            *("--model-control-mode=explicit", "--strict-readiness=false"),
            *(f"--load-model={config.name}" for config in configs),
            f"--backend-config=python,shm-region-prefix-name={prefix}",
            # Each state in this pool keeps its last message, which may be a whole upload.
            "--grpc-infer-allocation-pool-size=1",
            f"--backend-config=python,thread-pool-size={_bls_threads(configs, deployment)}",
            "--disable-auto-complete-config",
            *reporting.triton_options(),
            f"--exit-timeout-secs={EXIT_TIMEOUT_S}",
            f"--grpc-restricted-protocol={CONTROL_APIS}:{CONTROL_HEADER}={secret}",
            *_listening_options(site),
        ]
        environment = installation.environment() | {
            run_folder.VARIABLE: str(run),
            metrics.VARIABLE: str(run),
            request_log.LEVEL_VARIABLE: settings.log_level,
            tickets.SECRET_VARIABLE: settings.secret,
            tickets.SOCKETS_VARIABLE: str(settings.sockets),
        }
        stack.callback(remove_shared_memory, prefix)
        process = stack.enter_context(
            triton_process(command, environment, site.output, deployment.gpu)
        )
        if problem := _wait_until_ready(server := Server(site, deployment, process, secret)):
            log = (settings.folder / LOG).read_text(errors="replace") if site.output else ""
            errors = [line for line in log.splitlines() if "failed to load" in line]
            cause, *_ = *errors, *log.splitlines()[-1:], "see its log"
            raise AffettoError(f"Triton {problem}: {cause}")
        site.doors.set_ready(True)
        if not site.output:
            stack.callback(_stop_gently, server)
        yield server


def _to_load(site: Site, deployment: Deployment) -> list[Config]:
    """Only Triton's own port needs the decoupled models."""
    own_port = not isinstance(site.settings.triton, str)
    return [
        config
        for config in configs_in(site.settings.repository)
        if own_port or not config.model_transaction_policy.decoupled
        if config.name in PUBLIC or deployment.triton_ensembles
    ]


def _bls_threads(configs: list[Config], deployment: Deployment) -> int:
    """Each request that an instance serves may be waiting for a call to its stages."""
    if not deployment.triton_ensembles:
        return 1
    shares = (
        int(config.parameters["max_requests"].string_value) // config.instance_group[0].count
        for config in configs
        if "max_requests" in config.parameters
    )
    return min(max([BLS_THREADS[0], *shares]), BLS_THREADS[1])


def _sockets(site: Site) -> dict[str, Path]:
    """Return those of Triton's HTTP sockets that a public port needs."""
    names = (name for name in (HTTP_SOCKET, METRICS_SOCKET) if name in site.doors.endpoints.ports)
    return {name: site.settings.sockets / name for name in names}


def _listening_options(site: Site) -> list[str]:
    where = site.settings.triton
    address, _, port = (
        f"unix:{where}".rpartition(":") if isinstance(where, str) else (where[0], "", where[1])
    )
    options = [f"--grpc-address={address}", f"--grpc-port={port}"]
    options += [
        f"--allow-{name}=false" for name in {HTTP_SOCKET, METRICS_SOCKET} - {*_sockets(site)}
    ]
    for name, path in _sockets(site).items():
        path.unlink(missing_ok=True)
        options.append(f"--{name}-address=unix:{path}")
    return [*options, f"--http-header-forward-pattern=^{tickets.PARAMETER}$"]


def _wait_until_ready(server: Server) -> str | None:
    """Triton answers on gRPC a moment before it opens its other sockets."""
    deadline = time.monotonic() + START_TIMEOUT_S
    with Client(server.triton_url) as client:
        while not (client.is_ready() and all(map(Path.exists, _sockets(server.site).values()))):
            if server.process.poll() is not None:
                return f"exited with status {server.process.returncode} while starting"
            if time.monotonic() > deadline:
                return f"was not ready within {START_TIMEOUT_S:.0f} s"
            time.sleep(0.05)
    return None


def _stop_gently(server: Server) -> None:
    """On SIGTERM Triton refuses the models' own calls to their stages, so the door drains first."""
    if server.process.poll() is None:
        with suppress(AffettoError):
            server.site.doors.drain(DRAIN_TIMEOUT_S)
    server.process.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.process.wait(2 * EXIT_TIMEOUT_S)
