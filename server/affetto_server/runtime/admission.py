"""A model takes on a bounded number of requests, and none that would miss a deadline."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from affetto_server.common.budgets import Account
from affetto_spec.errors import RefusalError

USABLE_SHARE = 0.5
"""The rest of a deadline is for the network, and for the estimate's error."""
SMOOTHING = 0.2
COUNT, CHANGED_AT, SHARE_S, SPENT_S, DONE = FIELDS = range(5)
"""SHARE_S is the time that a request would have had to itself, had it been in flight all along."""


class Admission(Account):
    """Requests in flight share the machine evenly, so n of them each take n times as long.

    Without that estimate, a crowd with short deadlines would all be half served and none finished.
    """

    def __init__(self, name: str, capacity: int, folder: Path | None = None) -> None:
        super().__init__(folder, f"{name}.admission", len(FIELDS))
        self._name, self._capacity = name, capacity

    @contextmanager
    def slot(self, deadline_s: float | None = None) -> Iterator[Callable[[float], None]]:
        """Yield a function that takes the request's size, and refuses it if it would be late."""
        state, finished, work = self._state, False, 0.0

        def expect(size: float) -> None:
            nonlocal work
            needed_s = (work := size) * state[SPENT_S] / (state[DONE] or 1) * (ahead + 1)
            if ahead and deadline_s and needed_s > USABLE_SHARE * deadline_s:
                raise RefusalError(
                    "too_slow",
                    f"{self._name} is too busy to finish within {deadline_s:g} s; try again",
                )

        with self._locked():
            if (ahead := state[COUNT]) >= self._capacity:
                raise RefusalError(
                    "full",
                    f"{self._name} is serving its limit of {self._capacity} requests; try again",
                )
            entered_s = self._change(1)
        try:
            yield expect
            finished = True
        finally:
            with self._locked():
                spent_s = self._change(-1) - entered_s
                if finished:
                    state[SPENT_S] += SMOOTHING * (spent_s - state[SPENT_S])
                    state[DONE] += SMOOTHING * (work - state[DONE])

    def _change(self, by: int) -> float:
        state, now = self._state, time.monotonic()
        state[SHARE_S] += (now - state[CHANGED_AT]) / max(state[COUNT], 1)
        state[COUNT] += by
        state[CHANGED_AT] = now
        return state[SHARE_S]


CROWD_PER_CORE = 4
"""With this many calls waiting for each core, more throughput is worth a later first chunk."""


class Turns:
    """Threads use the cores in the order in which they came, which a semaphore would not keep."""

    def __init__(self, at_once: int) -> None:
        self._at_once, self._free, self._lock = at_once, at_once, threading.Lock()
        self._waiting = deque[threading.Event]()

    @property
    def crowded(self) -> bool:
        return len(self._waiting) >= CROWD_PER_CORE * self._at_once

    def __enter__(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._waiting.append(turn := threading.Event())
        turn.wait()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1
