"""Every protocol of the gateway reaches the public models through this."""

import reprlib
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from affetto_client import Catalogue
from affetto_client.choosing import model_for
from affetto_server.door.client import InnerClient
from affetto_server.door.entry import Door, Visit, bearer
from affetto_server.gateway import voices
from affetto_spec.capabilities import Task
from affetto_spec.errors import NotFoundError, RefusalError

CATALOGUE_KEPT_S = 1.0
MAX_CALLERS = 1024


class Reception:
    """What the callers of one protocol share."""

    def __init__(self, door: Door, protocol: str) -> None:
        self.door, self._protocol = door, protocol
        self._catalogue: Catalogue | None = None
        self._read_at, self._callers = 0.0, 0

    async def catalogue(self) -> Catalogue:
        if not self._catalogue or time.monotonic() - self._read_at > CATALOGUE_KEPT_S:
            client = InnerClient(self.door, Visit("catalogue", self._protocol))
            self._catalogue, self._read_at = await client.voices(), time.monotonic()
        return self._catalogue

    @contextmanager
    def visit(self, given_id: str | None) -> Iterator["Backend"]:
        self._callers += 1
        try:
            with self.door.visit(given_id, self._protocol) as visit:
                if self._callers > MAX_CALLERS:
                    raise RefusalError(
                        "full", f"the {self._protocol} port has its limit of {MAX_CALLERS} callers"
                    )
                yield Backend(self, visit)
        finally:
            self._callers -= 1


class Backend:
    """The server, as one visit may use it."""

    def __init__(self, reception: Reception, visit: Visit) -> None:
        self.door, self.visit, self.catalogue = reception.door, visit, reception.catalogue
        self.client = InnerClient(self.door, visit)

    def identify(self, *given: str | None) -> None:
        self.visit.admit(self.door.identify(*given))

    def identify_if_sent(self, authorization: str | None) -> bool:
        """Return whether the caller may see it all. Some clients list voices without their key."""
        if authorization is None and self.door.keys is not None:
            return False
        self.identify(bearer(authorization))
        return True

    async def voice(self, name: str | None, model: str | None = None) -> voices.Named:
        """Return what a name means, among the speech models or in the one that is named."""
        models = voices.speaking((await self.catalogue())["models"])
        if model:
            models = {model: models[await self.choose(model, "speech", {})]}
        return voices.resolve(name, models, self.door.settings.exposure.aliases)

    def work(self) -> AbstractContextManager[None]:
        """Hold this for each request or utterance. A live stream holds its own."""
        return self.door.work(self.visit)

    async def choose(self, named: str | None, task: Task, options: Mapping[str, Any]) -> str:
        """Check the model that the caller named, or else pick one for the options."""
        models = (await self.catalogue())["models"]
        if named is None:
            return model_for(models, task, options)
        if named not in (known := [name for name in models if models[name]["task"] == task]):
            raise NotFoundError(
                f"the model {reprlib.repr(named)} is unknown; for {task} there are "
                f"{', '.join(known)}"
            )
        return named
