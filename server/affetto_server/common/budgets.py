"""The server's processes keep accounts together, such as of the bytes that requests hold."""

import fcntl
import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from affetto_server.common.run_folder import shared_doubles
from affetto_spec.errors import InvalidArgumentError, RefusalError
from affetto_spec.limits import SMALL_FILE_BYTES

SUFFIX = ".account"


def clear_accounts(folder: Path) -> None:
    for path in folder.glob(f"*{SUFFIX}"):
        path.unlink()


class Account:
    """These numbers are shared by every process that opens the same name in `folder`."""

    def __init__(self, folder: Path | None, name: str, fields: int) -> None:
        self._lock = threading.Lock()
        self._file, self._state = shared_doubles(folder, name + SUFFIX, fields)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._lock:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._file, fcntl.LOCK_UN)


class Quota(Account):
    """The requests that one key has under way."""

    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(folder, hashlib.sha256(name.encode()).hexdigest(), 1)
        self._name = name

    @contextmanager
    def slot(self, limit: int) -> Iterator[None]:
        with self._locked():
            if self._state[0] >= limit:
                raise RefusalError(
                    "quota", f"{self._name} has its limit of {limit} requests at once; try again"
                )
            self._state[0] += 1
        try:
            yield
        finally:
            with self._locked():
                self._state[0] -= 1


class ByteBudget(Account):
    """All models together hold at most `limit` bytes of one kind. Small amounts do not count."""

    def __init__(self, kind: str, limit: int, folder: Path | None = None) -> None:
        super().__init__(folder, f"{kind}.bytes", 1)
        self._kind, self._limit = kind, limit

    @contextmanager
    def share(self) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with all that the request now holds."""
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            if size <= SMALL_FILE_BYTES and not held:
                return
            if size > self._limit:
                raise InvalidArgumentError(
                    f"the limit for {self._kind} is {self._limit} bytes; stream, or ask for less"
                )
            with self._locked():
                if self._state[0] + size - held > self._limit:
                    raise RefusalError(
                        "full", f"the server holds all the {self._kind} that it can; try again"
                    )
                self._state[0] += size - held
            held = size

        try:
            yield hold
        finally:
            hold(0)
