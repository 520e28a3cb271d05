"""Letting requests finish before Triton is told to stop, or old weights are unloaded.

On SIGTERM Triton refuses the front models' own calls to the stages, which would cut short every
request in flight. So each request holds a shared lock on a file, one for each generation of
weights, and the launcher first closes the door and then waits for those locks.
"""

import fcntl
import time
from contextlib import ExitStack
from pathlib import Path

from affetto_server.common.run_folder import run_folder
from affetto_spec.errors import RefusalError

CLOSED = "closed"
# For a proxy to see that the server is not ready, while its refusals are still clean ones.
NOTICE_S = 1.0


def lock_file(folder: Path, generation: int) -> Path:
    return folder / f"{generation}.lock"


def enter(stack: ExitStack, generation: int) -> None:
    """Count as in flight until `stack` closes. Without our launcher there is nothing to hold."""
    if folder := run_folder():
        fcntl.flock(stack.enter_context(lock_file(folder, generation).open("ab", 0)), fcntl.LOCK_SH)
        if (folder / CLOSED).exists():
            raise RefusalError("stopping", "the server is stopping; try another, or again later")


def is_idle(path: Path) -> bool:
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def drain(folder: Path, timeout_s: float) -> None:
    (folder / CLOSED).touch()
    time.sleep(NOTICE_S)
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline and not all(map(is_idle, folder.glob("*.lock"))):
        time.sleep(0.05)
