"""What the door does for every protocol: keys, limits, draining, and the log of what it refuses."""

import asyncio
import errno
import resource
from collections.abc import AsyncGenerator, Iterator
from contextlib import ExitStack, aclosing, contextmanager, suppress
from functools import cache
from typing import Any

from tritonclient.grpc import service_pb2

from affetto_server.common import metrics
from affetto_server.common.budgets import Quota
from affetto_server.common.keys import ANONYMOUS, KEYLESS, Key, Keys, digest_of
from affetto_server.common.request_log import Record, request_id
from affetto_server.common.settings import Settings
from affetto_server.common.tickets import Ticket
from affetto_server.door.holdings import Holdings
from affetto_server.door.lobby import PLACE, Lobby
from affetto_server.door.upstream import Upstream
from affetto_spec.errors import (
    AffettoError,
    NotFoundError,
    RefusalError,
    UnauthenticatedError,
    UnavailableError,
)
from affetto_spec.limits import MAX_RESPONSE_BYTES, MAX_UPLOADED_BYTES, MAX_WAITING
from affetto_spec.metrics import outcome_of
from affetto_spec.pipelines import PIPELINES, SPEAKING
from affetto_spec.wire import PARAMETERS, STREAM_SUFFIX, VOICES_MODEL

Message = Any

READY_WITHIN_S = 3.0
STREAMED = {name + STREAM_SUFFIX: name for name in SPEAKING}
"""For the door, each of these is served by its unary twin."""


class Visit(Record):
    """A model logs each request that reaches it. The door logs those that do not."""

    forwarded = False
    outcome = "ok"
    caller = ANONYMOUS

    def adopt(self, given_id: str) -> None:
        self.id = request_id(given_id or self.id)

    def refused(self, error: AffettoError) -> None:
        self.outcome = outcome_of(error)

    def admit(self, caller: Key) -> None:
        self.caller, self.key = caller, caller.name


def bearer(authorization: str | None) -> str | None:
    scheme, _, given = (authorization or "").strip().partition(" ")
    return given.strip() if scheme.lower() == "bearer" else None


class Door:
    def __init__(self, settings: Settings, keys: Keys) -> None:
        self.settings, self.upstream = settings, Upstream(settings)
        self.uploads = Holdings("uploads", MAX_UPLOADED_BYTES, settings.folder)
        self.unread = Holdings("unread responses", MAX_RESPONSE_BYTES, settings.folder)
        self.lobby = Lobby(min(MAX_WAITING, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2))
        self.keys, self.ready, self.models = keys, False, list[str]()
        self._quota = cache(lambda name: Quota(name, settings.folder))
        self._working, self.idle = 0, asyncio.Event()
        self.idle.set()

    def set_ready(self, ready: bool) -> None:
        self.ready = ready
        if ready:
            served = (p for p in PIPELINES.values() if (self.settings.repository / p.name).is_dir())
            self.models = [*(name for p in served for name in p.public_models), VOICES_MODEL]

    async def is_ready(self) -> bool:
        """Triton must answer too, though it need not be asked while the launcher says no."""
        with suppress(AffettoError, TimeoutError):
            async with asyncio.timeout(READY_WITHIN_S):
                question = service_pb2.ServerReadyRequest()
                return self.ready and bool(await self.upstream.call("ServerReady", question))
        return False

    def identify(self, *given: str | None) -> Key:
        """Return the key among those that a caller's headers hold."""
        if self.keys is None:
            return ANONYMOUS
        for secret in filter(None, given):
            if key := self.keys.get(digest_of(secret)):
                return key
        raise UnauthenticatedError(
            "the key is missing or wrong; send it as `Authorization: Bearer KEY`"
        )

    def current(self, caller: Key) -> Key:
        """A connection may outlast its key."""
        if self.keys is None or caller is KEYLESS:
            return caller
        if caller.digest not in self.keys:
            raise UnauthenticatedError("the key has been revoked")
        return self.keys[caller.digest]

    def check_ready(self) -> None:
        if not self.ready:
            raise RefusalError("stopping", "the server is starting, restarting or stopping")

    def check_public(self, model: str) -> None:
        """The inner models are as good as absent."""
        if model not in self.models:
            if not self.models:
                self.check_ready()
            raise NotFoundError(
                f"Request for unknown model {model[:80]!r}; there are {', '.join(self.models)}"
            )

    @contextmanager
    def visit(self, given_id: str | None, protocol: str) -> Iterator[Visit]:
        visit = Visit(request_id(given_id), protocol)
        try:
            try:
                yield visit
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EMFILE):
                    raise
                raise UnavailableError(f"the server is out of room: {error.strerror}") from None
        except AffettoError as error:
            visit.refused(error)
            raise
        except asyncio.CancelledError:
            visit.outcome = "cancelled"
            raise
        finally:
            if not visit.forwarded:
                visit.write(visit.outcome)

    @contextmanager
    def work(self, visit: Visit) -> Iterator[None]:
        """One request, utterance or live stream: it counts for its key, and holds up a drain."""
        caller = self.current(visit.caller)
        with ExitStack() as held:
            try:
                self.check_ready()
                if caller.max_requests:
                    held.enter_context(self._quota(caller.name).slot(caller.max_requests))
            except RefusalError as error:
                visit.forwarded = False
                metrics.count_request(visit.model, caller.name, error.cause)
                raise
            held.enter_context(PLACE.get().busy())
            self._working += 1
            self.idle.clear()
            try:
                yield
            finally:
                self._working -= 1
                if not self._working:
                    self.idle.set()

    async def responses(
        self, request: Message, visit: Visit
    ) -> AsyncGenerator[tuple[bytes | bytearray, bool], None]:
        """Yield the responses to a request that is in no sequence, and whether each is the last."""
        self.check_public(model := request.model_name)
        clean(request, visit)
        if model == VOICES_MODEL:
            yield await self.upstream.call("ModelInfer", request), True
            return
        request.model_name = STREAMED.get(model, model)
        ticket = Ticket(visit.key, streamed=model in STREAMED)
        async with aclosing(self.upstream.responses(request, ticket)) as responses:
            async for response in responses:
                yield response

    async def response(self, request: Message, visit: Visit) -> bytes | bytearray:
        ((response, _),) = [item async for item in self.responses(request, visit)]
        return response


def clean(request: Message, visit: Visit) -> None:
    """Leave only the parameters that the wire contract has, since Triton acts on others."""
    for name, value in list(request.parameters.items()):
        if value.WhichOneof("parameter_choice") != PARAMETERS.get(name, ""):
            del request.parameters[name]
    for tensor in (*request.inputs, *request.outputs):
        tensor.ClearField("parameters")
    request.id = request.id or visit.id
