"""This measures what callers of the slowest texts do to the first audio of a short request."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import aclosing
from statistics import median
from typing import Any

from affetto_benchmarks.load import percentiles_ms
from affetto_client import AffettoError, AsyncClient
from affetto_spec.limits import MAX_TEXT_CHARACTERS

CALLERS, PAUSE_S = 4, 0.1
SLOW_TEXTS = {
    "prose": "The bridge was repaired in the spring, and nobody noticed. " * 169,
    "numbers": "777777 " * 170,
    "too many numbers": "777777 " * 1400,
    "stops": "a." * (MAX_TEXT_CHARACTERS // 2),
    "lines": "8\n" * (MAX_TEXT_CHARACTERS // 2),
    "no punctuation": "word " * (MAX_TEXT_CHARACTERS // 5),
}
"""Some of these are refused, but only after they have been read."""


async def _waits_s(client: AsyncClient, model: str, text: str, seconds: float) -> list[float]:
    waits, end = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < end:
        async with aclosing(client.stream(text, model=model)) as chunks:
            await anext(chunks)
            waits.append(time.perf_counter() - started)
            async for _ in chunks:
                continue
        await asyncio.sleep(PAUSE_S)
    return waits


async def _repeat(client: AsyncClient, model: str, text: str, outcomes: Counter[str]) -> None:
    while True:
        try:
            async for _ in client.stream(text, model=model):
                outcomes["chunks"] += 1
        except AffettoError as error:
            outcomes[error.status] += 1


async def _measure(
    connection: Mapping[str, Any], model: str, text: str, seconds: float
) -> dict[str, Any]:
    rows = {}
    async with AsyncClient(**connection) as short, AsyncClient(**connection, retries=0) as slow:
        await _waits_s(short, model, text, 1)
        for name, slow_text in SLOW_TEXTS.items():
            idle_s, outcomes = await _waits_s(short, model, text, seconds / 4), Counter[str]()
            callers = [
                asyncio.create_task(_repeat(slow, model, slow_text, outcomes))
                for _ in range(CALLERS)
            ]
            beside_s = await _waits_s(short, model, text, seconds)
            for caller in callers:
                caller.cancel()
            await asyncio.gather(*callers, asyncio.sleep(3), return_exceptions=True)
            rows[name] = {
                "they_got": dict(outcomes),
                "idle_ms": 1000 * median(idle_s),
                "beside_ms": percentiles_ms(beside_s),
                "times_idle": median(beside_s) / median(idle_s),
            }
    return {"rows": rows}


def run_neighbours(
    connection: Mapping[str, Any], model: str, text: str, seconds: float
) -> dict[str, Any]:
    return asyncio.run(_measure(connection, model, text, seconds))
