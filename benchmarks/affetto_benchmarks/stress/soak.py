"""This calls every pipeline for a long time, while its memory is watched.

Among the good calls are cancelled and bad ones, unread streams, large uploads and odd text.
"""

import asyncio
import logging
import random
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from typing import Any

from affetto_benchmarks.live import speech
from affetto_benchmarks.load import SENTENCE
from affetto_benchmarks.memory import memory_mb
from affetto_benchmarks.recordings import as_wav
from affetto_benchmarks.view import View
from affetto_client import AffettoError, AsyncClient, Catalogue
from affetto_spec.pipelines import SPEAKING

log = logging.getLogger(__name__)

CALLERS, MEAN_PAUSE_S, WARM_UP_SHARE, SAMPLES = 4, 3.0, 0.25, 20
KINDS = (*["good"] * 6, "cancelled", "cancelled", "bad", "odd", "heavy")
UNREAD_S, LARGE_UPLOAD_BYTES = 8.0, 100_000_000
ODD_TEXTS = (
    "a." * 150,
    "777777 " * 1400,
    "<speak><p>",
    "\u202e\x00\ufeff",
    "\U0001f600" * 40,
    "$" * 9000,
)


async def _abandon(client: AsyncClient, model: str) -> None:
    """Ask for minutes of audio, leave it unread for a while, and go away."""
    async with aclosing(
        client.stream(f"{SENTENCE} " * 80, model=model, output_rate=48_000)
    ) as chunks:
        await anext(chunks)
        await asyncio.sleep(UNREAD_S)


async def _call(
    client: AsyncClient, model: str, entry: Any, kind: str, draw: random.Random
) -> None:
    options: dict[str, Any] = {
        "model": model,
        "format": draw.choice([None, "mp3", "opus", "mulaw"]),
    }
    options["voice"] = "nobody" if kind == "bad" else draw.choice(entry["voices"] or [None])
    if options["voice"] in entry["languages"]:  # A voice of another language would refuse the text.
        options["language"] = entry["languages"][options["voice"]]
    options["emotion"] = draw.choice(entry["emotions"] or [None])
    options["timeout_s"] = 0.05 if kind == "cancelled" else 120
    if model in SPEAKING and kind == "odd":
        await client.synthesize(draw.choice(ODD_TEXTS), **options)
    elif model in SPEAKING and kind == "heavy":
        await _abandon(client, model)
    elif kind in ("odd", "heavy"):
        # The large one is a recording with a trailer, which must be carried but is not decoded.
        large = as_wav(speech(2)) + bytes(LARGE_UPLOAD_BYTES) if kind == "heavy" else None
        await client.convert(large or draw.randbytes(50_000), **options)
    elif model in SPEAKING:
        text = (
            " ".join(draw.choices(SENTENCE.split(), k=draw.randrange(1, 40)))
            + f" ${draw.random():.2f}"
        )
        if draw.random() < 0.5:
            await client.synthesize(text, words=True, **options)
            return
        options["timeout_s"] = 120
        async with aclosing(client.stream(text, **options)) as chunks:
            async for _ in chunks:
                if kind == "cancelled":
                    return
    elif model == "dualvc" and draw.random() < 0.5:
        async with client.live(voice=options["voice"]) as stream:
            for _ in range(1 if kind == "cancelled" else 20):
                await stream.send(speech(draw.uniform(0.01, 0.3)))
    else:
        await client.convert(as_wav(speech(draw.uniform(1, 8))), **options)


async def _soak(
    client: AsyncClient, pids: Sequence[int], seconds: float, view: View
) -> dict[str, Any]:
    catalogue: Catalogue = await client.voices()
    outcomes, end = defaultdict[str, Counter[str]](Counter), time.monotonic() + seconds

    async def caller(draw: random.Random) -> None:
        while time.monotonic() < end:
            model, kind = draw.choice(list(catalogue["models"])), draw.choice(KINDS)
            try:
                await _call(client, model, catalogue["models"][model], kind, draw)
                status = "OK"
            except AffettoError as error:
                status = error.status
            outcomes[model][f"{kind}: {status}"] += 1
            view.record(model, status)
            # Flat out while warming up, so that every buffer reaches its full size.
            warming = time.monotonic() < end - seconds * (1 - WARM_UP_SHARE / 4)
            await asyncio.sleep(
                0 if warming else min(draw.expovariate(1 / MEAN_PAUSE_S), seconds / 10)
            )

    callers = asyncio.gather(*(caller(random.Random(seed)) for seed in range(CALLERS)))
    used_mb = []
    for number in range(1, SAMPLES + 1) if pids else ():
        await asyncio.sleep(end - seconds * (1 - number / SAMPLES) - time.monotonic())
        used_mb.append(round(memory_mb(pids)["pss"]))
        log.info("%d%%: %d MB", 100 * number / SAMPLES, used_mb[-1])
    await callers
    report: dict[str, Any] = {
        "rows": {model: dict(sorted(c.items())) for model, c in outcomes.items()}
    }
    if used_mb:
        warm = used_mb[round(SAMPLES * WARM_UP_SHARE) - 1]
        report |= {"memory_mb": used_mb, "growth_percent": 100 * (used_mb[-1] / warm - 1)}
    return report


def run_soak(
    connection: Mapping[str, Any], pids: Sequence[int], seconds: float, view: View
) -> dict[str, Any]:
    async def run() -> dict[str, Any]:
        async with AsyncClient(**connection, retries=0) as client:
            return await _soak(client, pids, seconds, view)

    return asyncio.run(run())
