"""One benchmark run: a server at several loads, with Piper taking turns on the same cores."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from affetto_benchmarks.load import Measurement, drive
from affetto_benchmarks.view import View
from affetto_client import Audio, Client

log = logging.getLogger(__name__)

# Taking turns spreads any drift in the machine's speed over all the contenders.
ROUNDS = 3


def run_benchmark(
    connection: Mapping[str, Any],
    model: str,
    text: str,
    streams: Sequence[int],
    seconds: float,
    piper: Path | None,
    view: View,
) -> dict[str, Any]:
    with Client(**connection) as client:
        # Warms the server, and reports bad input as itself in place of a count of errors.
        Audio.join(client.stream(text, model=model))
    ours = {count: Measurement() for count in streams}
    theirs: dict[str, Measurement] = {}
    with ExitStack() as stack:
        turns: list[Callable[[float], None]] = [
            partial(drive, connection, model, text, count, into=into, view=view)
            for count, into in ours.items()
        ]
        if piper:
            from affetto_benchmarks.piper_peer import PiperPool, arrangements

            for way in arrangements():
                pool = stack.enter_context(closing(PiperPool(piper, way, text)))
                into = theirs[f"piper, {way.processes} x {way.threads} threads"] = Measurement()
                turns.append(partial(pool.drive, into=into))
        for number in range(1, ROUNDS + 1):
            log.info("Round %d of %d", number, ROUNDS)
            for turn in turns:
                turn(seconds / ROUNDS)
    rows = {f"{model}, {n} at once": {"streams": n, **into.summary()} for n, into in ours.items()}
    report: dict[str, Any] = {
        "cores": len(os.sched_getaffinity(0)),
        "text": text,
        "rows": rows | {name: measurement.summary() for name, measurement in theirs.items()},
    }
    if theirs and any(measurement.first_audio_s for measurement in ours.values()):
        (our_wait_s, our_rate), (wait_s, rate) = _best(ours), _best(theirs)
        report["against_piper"] = {
            "first_audio": wait_s / our_wait_s,
            "throughput": our_rate / rate,
        }
    return report


def _best(rows: dict[Any, Measurement]) -> tuple[float, float]:
    """The lowest median wait and the highest throughput, each from the row that does best."""
    served = [row for row in rows.values() if row.first_audio_s]
    return min(median(row.first_audio_s) for row in served), max(row.throughput for row in served)
