"""Which requests a model takes on: a bounded number, and none that would miss its deadline."""

import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from affetto_server.run_folder import shared_doubles
from affetto_spec.errors import UnavailableError

# Of the deadline. The rest is for the network, and for the estimate's error.
USABLE_SHARE = 0.5
SMOOTHING = 0.2
COUNT, CHANGED_AT, SHARE_S, SPENT_S, DONE = FIELDS = range(5)
"""SHARE_S is the time that a request would have had to itself, had it been in flight all along."""


class RefusalError(UnavailableError):
    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Admission:
    """Requests in flight share the machine evenly, so n of them each take n times as long.

    Without that estimate, a crowd with short deadlines would all be half served and none finished.
    A model's instances keep one account, in `folder`.
    """

    def __init__(self, name: str, capacity: int, folder: Path | None = None) -> None:
        self._name, self._capacity, self._lock = name, capacity, threading.Lock()
        self._file, self._state = shared_doubles(folder, f"{name}.admission", len(FIELDS))

    @contextmanager
    def slot(self, work: float = 0.0, deadline_s: float | None = None) -> Iterator[None]:
        """`work` is in any unit that a request's cost grows with."""
        state, finished = self._state, False
        with self._locked():
            if state[COUNT] >= self._capacity:
                raise RefusalError(
                    "full",
                    f"{self._name} is serving its limit of {self._capacity} requests; try again",
                )
            needed_s = work * state[SPENT_S] / (state[DONE] or 1) * (state[COUNT] + 1)
            if state[COUNT] and deadline_s and needed_s > USABLE_SHARE * deadline_s:
                raise RefusalError(
                    "too_slow",
                    f"{self._name} is too busy to finish within {deadline_s:g} s; try again",
                )
            entered_s = self._change(1)
        try:
            yield
            finished = True
        finally:
            with self._locked():
                spent_s = self._change(-1) - entered_s
                if finished:
                    state[SPENT_S] += SMOOTHING * (spent_s - state[SPENT_S])
                    state[DONE] += SMOOTHING * (work - state[DONE])

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._lock:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._file, fcntl.LOCK_UN)

    def _change(self, by: int) -> float:
        state, now = self._state, time.monotonic()
        state[SHARE_S] += (now - state[CHANGED_AT]) / max(state[COUNT], 1)
        state[COUNT] += by
        state[CHANGED_AT] = now
        return state[SHARE_S]
