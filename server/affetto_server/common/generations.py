"""Old weights are unloaded only when no request uses them.

Each request holds a shared lock on a file, of which there is one for each generation of weights.
"""

import fcntl
from contextlib import ExitStack
from pathlib import Path

from affetto_server.common.run_folder import run_folder


def _lock_file(folder: Path, generation: int) -> Path:
    return folder / f"{generation}.lock"


def enter(stack: ExitStack, generation: int) -> None:
    """Count as in flight until `stack` closes. Without our launcher there is nothing to hold."""
    if folder := run_folder():
        lock = stack.enter_context(_lock_file(folder, generation).open("ab", 0))
        fcntl.flock(lock, fcntl.LOCK_SH)


def is_idle(folder: Path, generation: int) -> bool:
    with _lock_file(folder, generation).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
