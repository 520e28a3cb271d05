"""Triton's process is started, its log is relayed, and nothing of it is left at the end."""

import ctypes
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

PR_SET_PDEATHSIG = 1
SHARED_MEMORY = Path("/dev/shm")
NO_GPU_COMPLAINTS = re.compile(
    rb'^[EW]\d{4} .*\] "(CudaDriverHelper has not been|unable to create stream for'
    rb"|failed to allocate pinned system memory|CUDA memory pool disabled)"
    rb"|.*evhtp.*NODELAY NOT SUPPORTED"
)
"""Triton logs these on a machine that has no GPU, or of a Unix socket, where they mean nothing."""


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


def remove_shared_memory(prefix: str) -> None:
    for region in SHARED_MEMORY.glob(f"{prefix}*"):
        region.unlink(missing_ok=True)
