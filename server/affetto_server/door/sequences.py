"""Live streams. A caller's sequence ids are its own, and its sequences end when it leaves."""

import asyncio
import secrets
from contextlib import ExitStack, suppress

from affetto_client import messages
from affetto_server.common.tickets import Ticket
from affetto_server.door.entry import STREAMED, Door, Message, Visit, clean
from affetto_server.door.upstream import Pending
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.limits import LIVE_IDLE_S
from affetto_spec.wire import STREAM_SUFFIX

FORGET_AFTER_S = LIVE_IDLE_S + 1
"""The model has ended a silent stream by then."""

_parting: set[asyncio.Task[None]] = set()


def is_live(model: str) -> bool:
    return model.endswith(STREAM_SUFFIX) and model not in STREAMED


class _Sequence:
    """Its chunks go to Triton one at a time, under a random id."""

    def __init__(self, door: Door, model: str, visit: Visit) -> None:
        self._door, self._model, self._id = door, model, secrets.randbits(62) + 1
        self._held, self._turn = ExitStack(), asyncio.Lock()
        self._held.enter_context(door.work(visit))
        self._last: Pending | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.over = False

    async def send(
        self, request: Message, visit: Visit, start: bool, end: bool
    ) -> bytearray | None:
        """Return the answer, or None if the sequence has ended while this chunk waited."""
        async with self._turn:
            if self.over:
                return None
            opening, finished = self._last is None, False
            try:
                self._stop_timer()
                self._door.current(visit.caller)
                messages.set_sequence(request, self._id, start, end)
                await self._after_last()
                answers = self._door.upstream.responses(request, Ticket(visit.key), self._started)
                ((answer, _),) = [item async for item in answers]
                opening, finished = False, end
                return answer
            finally:
                if opening or end:
                    self.end(finished)
                elif not self.over:
                    self._timer = asyncio.get_running_loop().call_later(FORGET_AFTER_S, self.end)

    def _started(self, pending: Pending) -> None:
        self._last = pending

    async def _after_last(self) -> None:
        if self._last and not self._last.outcome.done():  # Its caller gave up waiting.
            await asyncio.shield(self._last.outcome)

    def end(self, finished: bool = False) -> None:
        """Unless it is `finished`, the model and Triton each still hold a slot for it."""
        if not self.over:
            self.over = True
            self._stop_timer()
            self._held.close()
            if self._last and not finished:
                _parting.add(task := asyncio.create_task(self._abandon()))
                task.add_done_callback(_parting.discard)

    async def _abandon(self) -> None:
        request = messages.empty_chunk(self._model)
        messages.set_sequence(request, self._id, False, True)
        await self._after_last()
        with suppress(AffettoError):
            await self._door.upstream.infer(request, Ticket(abandon=True))

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()


class Sequences:
    """Those of one gRPC stream, one WebSocket, or one connection's unary calls."""

    def __init__(self, door: Door) -> None:
        self._door = door
        self._named: dict[tuple[str | None, str, object], _Sequence] = {}
        self._all: list[_Sequence] = []

    async def send(self, request: Message, visit: Visit) -> bytearray:
        given = {
            name: getattr(value, kind)
            for name, value in request.parameters.items()
            if (kind := value.WhichOneof("parameter_choice"))
        }
        if not (number := given.get("sequence_id")):
            raise InvalidArgumentError(f"{request.model_name} needs a sequence_id")
        start, end = bool(given.get("sequence_start")), bool(given.get("sequence_end"))
        sequence = self._named.get(name := (visit.key, request.model_name, number))
        if start and (sequence is None or sequence.over):
            sequence = self._open(name, visit)
        if end:
            self._named.pop(name, None)
        clean(request, visit)
        visit.forwarded = bool(sequence)
        if not sequence or (answer := await sequence.send(request, visit, start, end)) is None:
            raise InvalidArgumentError(
                f"sequence {str(number)[:80]} is not live on this connection: it had no START, its "
                f"start was refused, or it sent no audio for {LIVE_IDLE_S:g} s"
            )
        return answer

    def _open(self, name: tuple[str | None, str, object], visit: Visit) -> _Sequence:
        sequence = _Sequence(self._door, name[1], visit)
        self._named = {n: s for n, s in self._named.items() if not s.over} | {name: sequence}
        self._all = [*(s for s in self._all if not s.over), sequence]
        return sequence

    def close(self) -> None:
        for sequence in self._all:
            sequence.end()
