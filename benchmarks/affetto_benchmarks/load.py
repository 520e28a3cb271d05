"""Closed-loop load: each stream sends its next request when the last one ends."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from affetto_benchmarks.cpu import Usage
from affetto_benchmarks.view import View
from affetto_client import AffettoError, AsyncClient, Audio
from affetto_spec.wire import STREAM_SUFFIX

SENTENCE = (
    "The committee met on a rainy morning to decide whether the old harbour bridge "
    "should be repaired or replaced entirely."
)
PERCENTILES = (50, 90, 99)
REQUEST_TIMEOUT_S = 60.0
# Keeps a refused stream from turning into a busy loop.
PAUSE_AFTER_ERROR_S = 0.05


@dataclass
class Measurement:
    """Several runs may add to one measurement."""

    first_audio_s: list[float] = field(default_factory=list)
    between_chunks_s: list[float] = field(default_factory=list)
    audio_s: float = 0.0
    wall_s: float = 0.0
    errors: Counter[str] = field(default_factory=Counter)
    usage: Usage = field(default_factory=Usage)

    def record(self, started: float, arrivals: Sequence[float], audio_s: float) -> None:
        self.first_audio_s.append(arrivals[0] - started)
        self.between_chunks_s += [later - earlier for earlier, later in pairwise(arrivals)]
        self.audio_s += audio_s

    def summary(self) -> dict[str, object]:
        return {
            "requests": len(self.first_audio_s),
            "errors": dict(self.errors),
            "audio_s_per_s": self.throughput,
            "audio_s_per_request": self.audio_s / max(len(self.first_audio_s), 1),
            "first_audio_ms": percentiles_ms(self.first_audio_s),
            "between_chunks_ms": percentiles_ms(self.between_chunks_s),
            **self.usage.summary(self.audio_s),
        }

    @property
    def throughput(self) -> float:
        return self.audio_s / self.wall_s


def percentiles_ms(seconds: Sequence[float]) -> dict[str, float]:
    return {f"p{p}": 1000 * float(np.percentile(seconds, p)) for p in PERCENTILES if seconds}


def drive(
    connection: Mapping[str, Any],
    model: str,
    text: str,
    streams: int,
    seconds: float,
    into: Measurement,
    view: View,
    unary: bool = False,
) -> None:
    """Start requests for `seconds`, and count the time that the last ones take to finish."""
    called = model if unary else model + STREAM_SUFFIX

    async def chunks(client: AsyncClient) -> AsyncIterator[Audio]:
        if unary:
            yield await client.synthesize(text, model=model, timeout_s=REQUEST_TIMEOUT_S)
        else:
            async for chunk in client.stream(text, model=model, timeout_s=REQUEST_TIMEOUT_S):
                yield chunk

    async def one_stream(client: AsyncClient, until: float) -> None:
        while (started := time.perf_counter()) < until:
            arrivals, audio_s = [], 0.0
            try:
                async for chunk in chunks(client):
                    arrivals.append(time.perf_counter())
                    audio_s += chunk.seconds
            except AffettoError as error:
                into.errors[error.status] += 1
                view.record(called, error.status)
                await asyncio.sleep(PAUSE_AFTER_ERROR_S)
            else:
                into.record(started, arrivals, audio_s)
                view.record(called, "OK", arrivals[0] - started)

    async def all_streams() -> None:
        async with AsyncClient(**connection, retries=0) as client:
            await client.is_ready()  # Connects before the clock starts.
            started = time.perf_counter()
            await asyncio.gather(*(one_stream(client, started + seconds) for _ in range(streams)))
            into.wall_s += time.perf_counter() - started

    asyncio.run(all_streams())
