"""Which requests a model takes on: a bounded number, and none that would miss its deadline."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from affetto_spec.errors import UnavailableError

# Of the deadline. The rest is for the network, and for the estimate's error.
USABLE_SHARE = 0.5
SMOOTHING = 0.2


class RefusalError(UnavailableError):
    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Admission:
    """Requests in flight share the machine evenly, so n of them each take n times as long.

    Without that estimate, a crowd with short deadlines would all be half served and none finished.
    """

    def __init__(self, name: str, capacity: int) -> None:
        self._name, self._capacity, self._lock = name, capacity, threading.Lock()
        self._count, self._changed_at = 0, time.monotonic()
        self._share_s = 0.0
        """The time that a request would have had to itself, had it been in flight all along."""
        self._spent_s = self._done = 0.0

    @contextmanager
    def slot(self, work: float = 0.0, deadline_s: float | None = None) -> Iterator[None]:
        """`work` is in any unit that a request's cost grows with."""
        with self._lock:
            if self._count >= self._capacity:
                raise RefusalError(
                    "full",
                    f"{self._name} is serving its limit of {self._capacity} requests; try again",
                )
            needed_s = work * self._spent_s / (self._done or 1) * (self._count + 1)
            if self._count and deadline_s and needed_s > USABLE_SHARE * deadline_s:
                raise RefusalError(
                    "too_slow",
                    f"{self._name} is too busy to finish within {deadline_s:g} s; try again",
                )
            entered_s = self._change(1)
        try:
            yield
            with self._lock:
                self._spent_s += SMOOTHING * (self._change(0) - entered_s - self._spent_s)
                self._done += SMOOTHING * (work - self._done)
        finally:
            with self._lock:
                self._change(-1)

    def _change(self, by: int) -> float:
        now = time.monotonic()
        self._share_s += (now - self._changed_at) / max(self._count, 1)
        self._count, self._changed_at = self._count + by, now
        return self._share_s
