"""Live streams at real-time pace: each sends a chunk when a microphone would have filled it."""

import asyncio
import logging
import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from affetto_benchmarks.cpu import CpuMeter, Usage
from affetto_benchmarks.load import SENTENCE, Measurement, percentiles_ms
from affetto_benchmarks.view import View
from affetto_client import AffettoError, AsyncClient, Audio
from affetto_client.messages import DEFAULT_CONVERTER
from affetto_spec.arrays import Samples
from affetto_spec.pipelines.dualvc import DELAY_SAMPLES
from affetto_spec.sample import SPOKEN_SENTENCE
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.wire import STREAM_SUFFIX

if TYPE_CHECKING:
    from affetto_benchmarks.peers import Peer

log = logging.getLogger(__name__)


LIVE_MODEL = DEFAULT_CONVERTER + STREAM_SUFFIX


@cache
def _sentence() -> Samples:
    return Audio.decode(SPOKEN_SENTENCE.read_bytes(), SAMPLE_RATE, "the sample", 10).samples


def speech(seconds: float) -> Samples:
    """Return one sentence, repeated to this length."""
    return np.resize(_sentence(), round(seconds * SAMPLE_RATE))


async def _drive(
    connection: Mapping[str, Any],
    streams: int,
    seconds: float,
    chunk_s: float,
    view: View,
    meter: CpuMeter,
) -> dict[str, Any]:
    """A chunk's latency counts from when it was due, so a stream that falls behind shows it."""
    chunk, latencies_s, errors = speech(chunk_s), list[float](), Counter[str]()

    async def one_stream(client: AsyncClient, first_due: float) -> None:
        try:
            async with client.live() as stream:
                for number in range(max(round(seconds / chunk_s), 1)):
                    due = first_due + number * chunk_s
                    await asyncio.sleep(due - time.perf_counter())
                    await stream.send(chunk)
                    latencies_s.append(time.perf_counter() - due)
                    view.record(LIVE_MODEL, "OK", latencies_s[-1])
        except AffettoError as error:
            errors[error.status] += 1
            view.record(LIVE_MODEL, error.status)

    async with AsyncClient(**connection) as client:
        # Warms the server, and reports a missing model as itself in place of a count of errors.
        async with client.live() as stream:
            await stream.send(speech(1.0))
        # Callers do not speak in step with each other.
        starts = time.perf_counter() + chunk_s * np.random.default_rng(0).random(streams)
        with meter.measuring(usage := Usage()):
            await asyncio.gather(*(one_stream(client, start) for start in starts.tolist()))
    latency_ms, fixed_ms = (
        percentiles_ms(latencies_s),
        1000 * (chunk_s + DELAY_SAMPLES / SAMPLE_RATE),
    )
    return {
        "streams": streams,
        "chunks": len(latencies_s),
        "late_chunks": sum(latency > chunk_s for latency in latencies_s),
        "errors": dict(errors),
        "real_time_factor": sum(latencies_s) / max(len(latencies_s), 1) / chunk_s,
        "chunk_latency_ms": latency_ms,
        "total_delay_ms": {name: fixed_ms + value for name, value in latency_ms.items()},
        **usage.summary(len(latencies_s) * chunk_s),
        "cpu_percent_by_process": usage.percent_by_process(),
    }


def run_live_benchmark(
    connection: Mapping[str, Any],
    streams: Sequence[int],
    seconds: float,
    chunk_s: float,
    view: View,
    meter: CpuMeter,
    peers: Sequence["Peer"] = (),
) -> dict[str, Any]:
    rows = {}
    for count in streams:
        log.info("%d at once", count)
        rows[count] = asyncio.run(_drive(connection, count, seconds, chunk_s, view, meter))
    held = [count for count, row in rows.items() if not row["late_chunks"] and not row["errors"]]
    for peer in peers:
        from affetto_benchmarks.peers import Arrangement, PeerPool

        with closing(PeerPool(peer, Arrangement(1, 1), SENTENCE)) as pool:
            pool.drive(seconds, theirs := Measurement())
        cost = "cpu_ms_per_audio_s"
        for row in (row for row in rows.values() if cost in row):
            row[f"cpu_over_{peer.name}"] = row[cost] / theirs.usage.summary(theirs.audio_s)[cost]
    return {
        "cores": len(os.sched_getaffinity(0)),
        "chunk_ms": 1000 * chunk_s,
        "rows": {f"{count} at once": row for count, row in rows.items()},
        "most_streams_held": max(held, default=0),
    }
