"""KServe v2 over gRPC, as stock clients speak it to Triton."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, aclosing, contextmanager
from functools import partial

from tritonclient.grpc import service_pb2

from affetto_server.common.channel import field_opening
from affetto_server.common.keys import Key
from affetto_server.door.entry import STREAMED, Door, Message, Visit, bearer
from affetto_server.door.http2 import Buffer
from affetto_server.door.rpc import Call, Handlers, Peer
from affetto_server.door.sequences import Sequences, is_live
from affetto_server.door.upstream import SERVICE
from affetto_spec.errors import AffettoError, InvalidArgumentError, error_for
from affetto_spec.limits import MAX_INPUT_BYTES, SMALL_FILE_BYTES
from affetto_spec.pipelines import PIPELINES
from affetto_spec.wire import FINAL_PARAMETER, GRPC_HEADER_PREFIX, TOKEN_HEADER

PROTOCOL = "grpc"
MAX_OPEN_REQUESTS, MAX_OPEN_BYTES = 256, 16_000_000
"""A stream is not read further while this much of it is unanswered."""
MAX_NAME_BYTES = 1000
LARGEST_REQUESTS = {
    model: SMALL_FILE_BYTES + sum(MAX_INPUT_BYTES.get(name, 0) for name in pipeline.inputs)
    for pipeline in PIPELINES.values()
    for model in pipeline.public_models
}
INFER_RESPONSE_FIELD = 2
"""Of a ModelStreamInferResponse."""
FINAL_FLAGS = {
    last: service_pb2.ModelInferResponse(
        parameters={FINAL_PARAMETER: {"bool_param": last}}
    ).SerializeToString()
    for last in (False, True)
}
"""Joined to a response's bytes, one of these merges into it."""
HEALTH_CHECK, SERVING, NOT_SERVING = "/grpc.health.v1.Health/Check", b"\x08\x01", b"\x08\x02"


class RestrictedError(AffettoError):
    status = "PERMISSION_DENIED"


def _limit_for(opening: bytes) -> int:
    """Protobuf libraries write the model's name first, and it says how much more may follow."""
    if opening[:1] != field_opening(1, 0)[:1] or len(opening) < 2:
        return max(LARGEST_REQUESTS.values())
    return LARGEST_REQUESTS.get(opening[2 : 2 + opening[1]].decode("latin-1"), SMALL_FILE_BYTES)


class _Tally:
    """The bytes of one kind that a call's requests hold together."""

    def __init__(self, hold: Callable[[int], None]) -> None:
        self._hold, self.total = hold, 0

    def beside(self, size: int) -> None:
        self._hold(self.total + size)

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        self.beside(size)
        self.total += size
        try:
            yield
        finally:
            self.total -= size
            self.beside(0)


class KServe:
    def __init__(self, door: Door) -> None:
        self._door = door
        self._sequences: dict[Peer, Sequences] = {}

    def handlers(self) -> Handlers:
        methods = service_pb2.DESCRIPTOR.services_by_name["GRPCInferenceService"].methods
        handlers = dict.fromkeys((method.name for method in methods), self._restricted) | {
            "ModelInfer": self._infer,
            "ModelStreamInfer": self._stream,
            "ServerLive": self._live,
            "ServerReady": self._ready,
            "ModelReady": self._model_ready,
        }
        for name in ("ServerMetadata", "ModelMetadata", "ModelConfig", "ModelStatistics"):
            handlers[name] = partial(self._describe, name)
        return {SERVICE + name: h for name, h in handlers.items()} | {HEALTH_CHECK: self._health}

    def _caller(self, call: Call) -> Key:
        headers = call.headers
        given = headers.get(GRPC_HEADER_PREFIX + TOKEN_HEADER), bearer(headers.get("authorization"))
        return self._door.identify(*given)

    async def _infer(self, call: Call) -> None:
        door = self._door
        with door.visit(None, PROTOCOL) as visit, ExitStack() as held:
            visit.admit(self._caller(call))
            uploaded = held.enter_context(door.uploads.share())
            request = await call.read_one(service_pb2.ModelInferRequest, _limit_for, uploaded)
            _introduce(door, request, visit)
            if request.model_name in STREAMED:
                raise InvalidArgumentError(
                    f"{request.model_name} is decoupled; call it with ModelStreamInfer"
                )
            if is_live(request.model_name):
                return await call.write(await self._of(call.connection).send(request, visit))
            held.enter_context(door.work(visit))
            visit.forwarded = True
            response = await door.response(request, visit)
            held.enter_context(door.unread.share())(len(response))
            return await call.write(response)

    def _of(self, peer: Peer) -> Sequences:
        if peer not in self._sequences:
            self._sequences[peer] = Sequences(self._door)
            peer.closed.add_done_callback(lambda _: self._sequences.pop(peer).close())
        return self._sequences[peer]

    async def _stream(self, call: Call) -> None:
        door = self._door
        with door.visit(None, PROTOCOL) as visit, ExitStack() as held:
            visit.admit(self._caller(call))
            tallies = (_Tally(held.enter_context(b.share())) for b in (door.uploads, door.unread))
            stream = _Stream(door, call, visit.caller, *tallies)
            held.callback(stream.sequences.close)
            await stream.serve(visit)

    async def _live(self, call: Call) -> None:
        await call.write(service_pb2.ServerLiveResponse(live=True).SerializeToString())

    async def _ready(self, call: Call) -> None:
        answer = service_pb2.ServerReadyResponse(ready=await self._door.is_ready())
        await call.write(answer.SerializeToString())

    async def _health(self, call: Call) -> None:
        await call.write(SERVING if await self._door.is_ready() else NOT_SERVING)

    async def _model_ready(self, call: Call) -> None:
        request = await call.read_one(service_pb2.ModelReadyRequest, lambda _: MAX_NAME_BYTES)
        known = request.name in self._door.models and request.version in ("", "1")
        answer = service_pb2.ModelReadyResponse(ready=known and await self._door.is_ready())
        await call.write(answer.SerializeToString())

    async def _describe(self, method: str, call: Call) -> None:
        self._caller(call)
        request = await call.read_one(getattr(service_pb2, f"{method}Request"))
        if (name := getattr(request, "name", "")) or method in ("ModelMetadata", "ModelConfig"):
            self._door.check_public(name)
            request.name = STREAMED.get(name, name)
        data = await self._door.upstream.call(method, request)
        answer = getattr(service_pb2, f"{method}Response").FromString(data)
        if method == "ModelMetadata":
            answer.name = name
        elif method == "ModelConfig":
            answer.config.name = name
            answer.config.model_transaction_policy.decoupled = name in STREAMED
        elif method == "ModelStatistics":
            public = [stats for stats in answer.model_stats if stats.name in self._door.models]
            for stats in public:
                stats.name = name or stats.name
            answer = service_pb2.ModelStatisticsResponse(model_stats=public)
        await call.write(answer.SerializeToString())

    async def _restricted(self, call: Call) -> None:
        """These could read or write the server's memory and files, and no caller needs them."""
        raise RestrictedError("this API is restricted: no caller may use it")


def _introduce(door: Door, request: Message, visit: Visit) -> None:
    visit.adopt(request.id)
    door.check_public(request.model_name)
    visit.model = request.model_name


class _Stream:
    """One call of ModelStreamInfer, whose requests are served at the same time."""

    def __init__(self, door: Door, call: Call, caller: Key, uploads: _Tally, unread: _Tally):
        self._door, self._call, self._caller = door, call, caller
        self._uploads, self._unread = uploads, unread
        self._strict = call.headers.get("triton_grpc_error") == "true"
        self.sequences = Sequences(door)
        self._open, self._answered = 0, asyncio.Event()

    async def serve(self, visit: Visit) -> None:
        """The `visit` is logged only if the stream itself is refused."""
        visit.forwarded, before = True, None
        try:
            async with asyncio.TaskGroup() as tasks:
                while (request := await self._next(visit)) is not None:
                    held = ExitStack()
                    held.enter_context(self._uploads.holding(self._call.message_bytes))
                    # Triton answers in order, for all but decoupled models.
                    ordered = request.model_name not in STREAMED
                    task = tasks.create_task(self._answer(request, before if ordered else None))
                    task.add_done_callback(partial(self._release, held))
                    self._open, before = self._open + 1, task if ordered else before
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _next(self, visit: Visit) -> Message:
        while True:
            while self._open >= MAX_OPEN_REQUESTS or self._uploads.total >= MAX_OPEN_BYTES:
                self._answered.clear()
                await self._answered.wait()
            try:
                request = await self._call.read(
                    service_pb2.ModelInferRequest, _limit_for, self._uploads.beside
                )
            except AffettoError:
                visit.forwarded = False
                raise
            # A receipt for audio that was read asks for nothing, and the door needs none.
            if request is None or "bytes_read" not in request.parameters:
                return request

    def _release(self, held: ExitStack, _: object) -> None:
        held.close()
        self._open -= 1
        self._answered.set()

    async def _answer(self, request: Message, before: "asyncio.Task[None] | None") -> None:
        door, given_id, model = self._door, request.id, request.model_name
        try:
            with door.visit(None, PROTOCOL) as visit:
                visit.admit(self._caller)
                _introduce(door, request, visit)
                if is_live(model):
                    return await self._send(await self.sequences.send(request, visit), True, before)
                with door.work(visit):
                    visit.forwarded = True
                    async with aclosing(door.responses(request, visit)) as responses:
                        async for response, last in responses:
                            await self._send(response, last, before)
        except AffettoError as error:
            if before:
                await asyncio.wait([before])
            # Without that header an error has no status of its own, so the message carries it.
            message = f"{error.status}: {error}"
            if self._strict:
                raise error_for(error.status, message) from None
            about = {"id": given_id, "model_name": model}
            failure = service_pb2.ModelStreamInferResponse(
                error_message=message, infer_response=about
            )
            failure.infer_response.MergeFromString(FINAL_FLAGS[True])
            await self._call.write(failure.SerializeToString())
        return None

    async def _send(
        self, response: Buffer, last: bool, before: "asyncio.Task[None] | None"
    ) -> None:
        flag = FINAL_FLAGS[last]
        opening = field_opening(INFER_RESPONSE_FIELD, len(flag) + len(response))
        # Until its last response, a request holds one of its model's slots, which bounds it.
        with self._unread.holding(len(response) * last):
            if before and not before.done():
                await asyncio.wait([before])
            await self._call.write(opening + flag, response)
