"""Triton's process is started, its log is relayed, and nothing of it is left at the end."""

import ctypes
import logging
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

log = logging.getLogger(__name__)

PR_SET_PDEATHSIG = 1
SHARED_MEMORY = Path("/dev/shm")
ARGUMENTS_START_FIELD = 48
"""This field of /proc/PID/stat has the address of the process's arguments."""
NO_GPU_COMPLAINTS = re.compile(
    rb'^[EW]\d{4} .*\] "(CudaDriverHelper has not been|unable to create stream for'
    rb"|failed to allocate pinned system memory|CUDA memory pool disabled)"
)
"""Triton logs these on a machine that has no GPU, where they mean nothing."""


@contextmanager
def triton_process(
    command: Sequence[str], environment: Mapping[str, str], output: IO[bytes] | None, gpu: bool
) -> Iterator[subprocess.Popen[bytes]]:
    """The log goes to `output`, or else to standard error. The calling thread must outlive it."""
    prctl = ctypes.CDLL(None).prctl
    process = subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output or subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        # If this process is killed outright, Triton is told to shut down, and outlives its log.
        preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        restore_signals=False,
    )
    relay = threading.Thread(target=_relay, args=(process.stdout or (), gpu), daemon=True)
    relay.start()
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        relay.join(1)


def _relay(lines: IO[bytes], gpu: bool) -> None:
    for line in lines:
        if gpu or not NO_GPU_COMPLAINTS.match(line):
            with suppress(OSError):  # Triton must not block because nobody reads the log.
                os.write(sys.stderr.fileno(), line)


def hide_secrets(pid: int, secrets: Sequence[str]) -> None:
    """Overwrite them in the process list. Triton takes secrets only as arguments."""
    folder = Path("/proc", str(pid))
    try:
        shown = (folder / "cmdline").read_bytes()
        after_name = (folder / "stat").read_text().rpartition(")")[2].split()
        for secret in secrets:
            shown = shown.replace(f"={secret}\0".encode(), b"=" + b"*" * len(secret) + b"\0")
        with (folder / "mem").open("r+b", buffering=0) as memory:
            memory.seek(int(after_name[ARGUMENTS_START_FIELD - 3]))
            memory.write(shown)
    except OSError as error:
        log.warning("Other users of this machine can see Triton's token: %s", error.strerror)


def remove_shared_memory(prefix: str) -> None:
    for region in SHARED_MEMORY.glob(f"{prefix}*"):
        region.unlink(missing_ok=True)
