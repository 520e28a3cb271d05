"""Open-loop load at a multiple of what the server can do, and how soon it recovers."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from affetto_benchmarks.load import Measurement, drive, percentiles_ms
from affetto_benchmarks.view import View
from affetto_client import AffettoError, AsyncClient, Audio

log = logging.getLogger(__name__)

CAPACITY_STREAMS, CAPACITY_SECONDS = 8, 6.0
DEADLINE_S = 5.0
# Service is normal again once a request takes no more than this many times as long as before.
NORMAL_FACTOR, MAX_RECOVERY_S = 2.0, 30.0


async def _flood(
    client: AsyncClient, model: str, text: str, rate: float, seconds: float, view: View
) -> dict[str, Any]:
    outcomes, taken_s = Counter[str](), {"OK": list[float](), "UNAVAILABLE": list[float]()}

    async def timed(timeout_s: float) -> tuple[Audio, float]:
        started = time.perf_counter()
        audio = await client.synthesize(text, model=model, seed=0, timeout_s=timeout_s)
        return audio, time.perf_counter() - started

    async def one() -> None:
        started = time.perf_counter()
        try:
            heard = (await timed(DEADLINE_S))[0].samples
            same = heard.shape == right.samples.shape and np.allclose(heard, right.samples, 0, 1e-4)
            status = "OK" if same else "WRONG_AUDIO"
        except AffettoError as error:
            status = error.status
        outcomes[status] += 1
        taken_s.get(status, []).append(waited_s := time.perf_counter() - started)
        view.record(model, status, waited_s if status == "OK" else None)

    right, usual_s = await timed(60)
    gaps, due = np.random.default_rng(0), time.perf_counter()
    end = due + seconds
    async with asyncio.TaskGroup() as group:
        while (due := due + gaps.exponential(1 / rate)) < end:
            await asyncio.sleep(due - time.perf_counter())
            group.create_task(one())
    while (await timed(60))[
        1
    ] > NORMAL_FACTOR * usual_s and time.perf_counter() < end + MAX_RECOVERY_S:
        continue
    row = {
        "outcomes": dict(outcomes),
        "accepted_ms": percentiles_ms(taken_s["OK"]),
        "refused_ms": percentiles_ms(taken_s["UNAVAILABLE"]),
    }
    return {
        "rows": {model: row},
        "deadline_s": DEADLINE_S,
        "normal_after_s": time.perf_counter() - end,
    }


def run_overload(
    connection: Mapping[str, Any], model: str, text: str, times: float, seconds: float, view: View
) -> dict[str, Any]:
    drive(
        connection, model, text, CAPACITY_STREAMS, CAPACITY_SECONDS, full := Measurement(), View()
    )
    capacity = max(len(full.first_audio_s), 1) / full.wall_s
    log.info("Capacity is %.1f requests a second; sending %.1f", capacity, times * capacity)

    async def run() -> dict[str, Any]:
        async with AsyncClient(**connection, retries=0) as client:
            return await _flood(client, model, text, times * capacity, seconds, view)

    return asyncio.run(run()) | {"capacity_per_s": capacity, "sent_per_s": times * capacity}
