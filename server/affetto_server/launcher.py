"""Starting a Triton server, and stopping it so that nothing is left behind."""

import ctypes
import os
import secrets
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from affetto_client import Client
from affetto_server import draining
from affetto_server.installation import Installation
from affetto_spec.errors import AffettoError, InvalidArgumentError

LOOPBACK = "127.0.0.1"
START_TIMEOUT_S = 120.0
DRAIN_TIMEOUT_S, EXIT_TIMEOUT_S = 30, 10
PR_SET_PDEATHSIG = 1
SHARED_MEMORY = Path("/dev/shm")
# These can read or write the server's memory and files, and no caller needs them.
CLOSED_APIS = "model-repository,shared-memory,trace,logging"


@dataclass(frozen=True)
class Endpoints:
    """A gRPC port of 0 takes a free one; another port of 0 is not opened."""

    host: str = LOOPBACK
    grpc_port: int = 0
    http_port: int = 0
    metrics_port: int = 0


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[bytes]


@contextmanager
def running_server(
    repository: Path, endpoints: Endpoints | None = None, private: bool = True
) -> Iterator[Server]:
    """Yield a server whose models are all ready. The calling thread must outlive it.

    A private server keeps its log to itself and is killed at the end; any other logs to standard
    error and first finishes the requests that it has accepted.
    """
    endpoints = endpoints or Endpoints()
    installation = Installation.find()
    grpc_port = _check_ports(endpoints)
    prefix = f"affetto_{secrets.token_hex(6)}_"
    secret = f"closed={secrets.token_hex(16)}"
    host = f"[{endpoints.host}]" if ":" in endpoints.host else endpoints.host
    with tempfile.TemporaryDirectory(prefix="affetto-") as run, ExitStack() as stack:
        installation.lay_out_backends(Path(run, "backends"))
        command = [
            str(installation.binary),
            f"--model-repository={repository.resolve()}",
            f"--backend-directory={run}/backends",
            f"--backend-config=python,shm-region-prefix-name={prefix}",
            "--disable-auto-complete-config",
            "--pinned-memory-pool-byte-size=0",
            "--log-info=false",
            f"--exit-timeout-secs={EXIT_TIMEOUT_S}",
            f"--grpc-address={host}",
            f"--grpc-port={grpc_port}",
            f"--grpc-restricted-protocol={CLOSED_APIS}:{secret}",
            f"--http-restricted-api={CLOSED_APIS}:{secret}",
            "--allow-gpu-metrics=false",
        ]
        for name, port in (("http", endpoints.http_port), ("metrics", endpoints.metrics_port)):
            address = f"ipv6:{endpoints.host}" if ":" in endpoints.host else endpoints.host
            opened = [f"--{name}-address={address}", f"--{name}-port={port}"]
            command += opened if port else [f"--allow-{name}=false"]
        log = Path(run, "triton.log")
        prctl = ctypes.CDLL(None).prctl
        process = subprocess.Popen(
            command,
            env=installation.environment() | {draining.VARIABLE: run},
            stdin=subprocess.DEVNULL,
            stdout=stack.enter_context(log.open("wb")) if private else 2,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # Even if this process is killed outright, Triton is told to shut down.
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        )
        stack.callback(_destroy, process, prefix)
        server = Server(f"{host}:{grpc_port}", process)
        if problem := _wait_until_ready(server):
            lines = log.read_text(errors="replace").splitlines() if private else []
            errors = [line for line in lines if "failed to load" in line] or lines[-1:]
            raise AffettoError(f"Triton {problem}: {errors[0] if errors else 'see its log'}")
        if not private:
            stack.callback(_stop_gently, process, Path(run))
        yield server


def _check_ports(endpoints: Endpoints) -> int:
    """Fail early and clearly on a taken port; return the gRPC port."""
    family = socket.AF_INET6 if ":" in endpoints.host else socket.AF_INET
    others = filter(None, (endpoints.http_port, endpoints.metrics_port))
    with ExitStack() as stack:
        bound = []
        for port in (endpoints.grpc_port, *others):
            try:
                listener = socket.create_server((endpoints.host, port), family=family)
            except (OSError, OverflowError) as error:
                raise InvalidArgumentError(
                    f"cannot listen on {endpoints.host} port {port}: {error}"
                ) from error
            bound.append(int(stack.enter_context(listener).getsockname()[1]))
        return bound[0]


def _wait_until_ready(server: Server) -> str | None:
    deadline = time.monotonic() + START_TIMEOUT_S
    with Client(server.url) as client:
        while not client.is_ready():
            if server.process.poll() is not None:
                return f"exited with status {server.process.returncode} while starting"
            if time.monotonic() > deadline:
                return f"was not ready within {START_TIMEOUT_S:.0f} s"
            time.sleep(0.05)
    return None


def _stop_gently(process: subprocess.Popen[bytes], run: Path) -> None:
    draining.drain(run, DRAIN_TIMEOUT_S)
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(2 * EXIT_TIMEOUT_S)


def _destroy(process: subprocess.Popen[bytes], prefix: str) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for region in SHARED_MEMORY.glob(f"{prefix}*"):
        region.unlink(missing_ok=True)
