"""Letting requests finish before Triton is told to stop.

On SIGTERM Triton refuses the front models' own calls to the stages, which would cut short every
request in flight. So each request holds a shared lock on a file, and the launcher first closes the
door and then waits for that lock.
"""

import fcntl
import os
import time
from contextlib import ExitStack
from pathlib import Path

from affetto_spec.errors import UnavailableError

VARIABLE = "AFFETTO_DRAIN_FOLDER"
LOCK, CLOSED = "requests.lock", "closed"


def enter(stack: ExitStack) -> None:
    """Count as in flight until `stack` closes. Without our launcher there is nothing to hold."""
    if folder := os.environ.get(VARIABLE):
        fcntl.flock(stack.enter_context(Path(folder, LOCK).open("a")), fcntl.LOCK_SH)  # noqa: SIM115
        if Path(folder, CLOSED).exists():
            raise UnavailableError("the server is stopping; try another, or again later")


def drain(folder: Path, timeout_s: float) -> None:
    (folder / CLOSED).touch()
    deadline = time.monotonic() + timeout_s
    with (folder / LOCK).open("a") as lock:
        while time.monotonic() < deadline:
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
    return None
