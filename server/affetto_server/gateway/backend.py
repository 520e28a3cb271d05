"""Every protocol of the gateway reaches Triton's public models through this."""

import asyncio
import reprlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from affetto_client import AsyncClient, Catalogue
from affetto_client.choosing import model_for
from affetto_server.common.request_log import Record, request_id
from affetto_spec.capabilities import Task
from affetto_spec.errors import AffettoError, NotFoundError, RefusalError
from affetto_spec.metrics import outcome_of

CATALOGUE_KEPT_S = 1.0
MAX_CALLERS = 1024


class Visit(Record):
    """A model logs each request that reaches it. The gateway logs those that do not."""

    forwarded = False
    outcome = "ok"

    def adopt(self, given_id: str) -> None:
        self.id = request_id(given_id or self.id)

    def refused(self, error: AffettoError) -> None:
        self.outcome = outcome_of(error)


class Backend:
    def __init__(self, client: AsyncClient, ready: Callable[[], bool]) -> None:
        self.client, self._ready = client, ready
        self._catalogue: Catalogue | None = None
        self._read_at, self._callers = 0.0, 0

    def check_ready(self) -> None:
        if not self._ready():
            raise RefusalError("stopping", "the server is starting, restarting or stopping")

    async def catalogue(self) -> Catalogue:
        self.check_ready()
        if not self._catalogue or time.monotonic() - self._read_at > CATALOGUE_KEPT_S:
            self._catalogue, self._read_at = await self.client.voices(), time.monotonic()
        return self._catalogue

    async def choose(
        self,
        named: str | None,
        task: Task,
        options: Mapping[str, Any],
        preferred: Sequence[str] = (),
    ) -> str:
        """Check the model that the caller named, or else pick one for the options."""
        models = (await self.catalogue())["models"]
        if named is None:
            return model_for(
                {n: models[n] for n in preferred if n in models} | models, task, options
            )
        if named not in (known := [name for name in models if models[name]["task"] == task]):
            raise NotFoundError(
                f"the model {reprlib.repr(named)} is unknown; for {task} there are "
                f"{', '.join(known)}"
            )
        return named

    @contextmanager
    def visit(self, given_id: str | None, protocol: str) -> Iterator[Visit]:
        visit = Visit(request_id(given_id), protocol)
        self._callers += 1
        try:
            if self._callers > MAX_CALLERS:
                raise RefusalError("full", f"the gateway has its limit of {MAX_CALLERS} callers")
            yield visit
        except AffettoError as error:
            visit.refused(error)
            raise
        except asyncio.CancelledError:
            visit.outcome = "cancelled"
            raise
        finally:
            self._callers -= 1
            if not visit.forwarded:
                visit.write(visit.outcome)
