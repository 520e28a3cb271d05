"""The bytes that a door holds for its callers, small amounts among them."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from affetto_server.common.budgets import ByteBudget
from affetto_spec.limits import SMALL_FILE_BYTES


class Holdings(ByteBudget):
    """Small amounts have a limit of the same size, in each process.

    Refusing new ones would let a caller who stalls shut out the rest. So past that limit, the
    handlers that have stood still the longest are cancelled.
    """

    def __init__(self, kind: str, limit: int, folder: Path | None = None) -> None:
        super().__init__(kind, limit, folder)
        self._small: dict[asyncio.Task[object], int] = {}
        self._small_bytes = 0

    @contextmanager
    def share(self) -> Iterator[Callable[[int], None]]:
        handler = asyncio.current_task()
        assert handler

        def hold(size: int) -> None:
            hold_large(size)
            self._release(handler)
            if 0 < size <= SMALL_FILE_BYTES:
                self._small[handler] = size
                self._small_bytes += size
            while self._small_bytes > self._limit:
                self._release(oldest := next(iter(self._small)))
                oldest.cancel()

        with super().share() as hold_large:
            try:
                yield hold
            finally:
                self._release(handler)

    def _release(self, handler: asyncio.Task[object]) -> None:
        self._small_bytes -= self._small.pop(handler, 0)
