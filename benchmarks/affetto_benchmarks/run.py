"""One benchmark run: a server at several loads, with its peers taking turns on the same cores."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from affetto_benchmarks.cpu import CpuMeter
from affetto_benchmarks.load import Measurement, drive
from affetto_benchmarks.view import View
from affetto_client import Audio, Client

if TYPE_CHECKING:
    from affetto_benchmarks.peers import Peer

log = logging.getLogger(__name__)

# Taking turns spreads any drift in the machine's speed over all the contenders.
ROUNDS = 3


class Contender(NamedTuple):
    connection: Mapping[str, Any]
    meter: CpuMeter


def run_benchmark(
    contenders: Mapping[str, Contender],
    model: str,
    text: str,
    streams: Sequence[int],
    seconds: float,
    peers: Sequence["Peer"],
    view: View,
    unary: bool,
) -> dict[str, Any]:
    """The first contender is the server as it is. Any others are other ways to serve the model."""
    for contender in contenders.values():
        with Client(**contender.connection) as client:
            # Warms the server, and reports bad input as itself in place of a count of errors.
            Audio.join(client.stream(text, model=model))
    served = {name: {count: Measurement() for count in streams} for name in contenders}
    theirs: dict[str, dict[str, Measurement]] = {peer.name: {} for peer in peers}

    def load(name: str, count: int, turn_s: float) -> None:
        connection, meter = contenders[name]
        with meter.measuring((into := served[name][count]).usage):
            drive(connection, model, text, count, turn_s, into, view, unary)

    with ExitStack() as stack:
        turns: list[Callable[[float], None]] = [
            partial(load, name, count) for count in streams for name in contenders
        ]
        for peer in peers:
            from affetto_benchmarks.peers import PeerPool, arrangements

            for way in arrangements():
                pool = stack.enter_context(closing(PeerPool(peer, way, text)))
                name = f"{peer.name}, {way.processes} x {way.threads} threads"
                into = theirs[peer.name][name] = Measurement()
                turns.append(partial(pool.drive, into=into))
        for number in range(1, ROUNDS + 1):
            log.info("Round %d of %d", number, ROUNDS)
            for turn in turns:
                turn(seconds / ROUNDS)
    rows = {
        f"{name}, {n} at once": {"streams": n, **into.summary()}
        for name, own in served.items()
        for n, into in own.items()
    }
    (_, ours), *others = served.items()
    rivals: dict[str, dict[Any, Measurement]] = {**dict(others), **theirs}
    report: dict[str, Any] = {
        "cores": len(os.sched_getaffinity(0)),
        "text": text,
        "rows": rows | {name: x.summary() for own in theirs.values() for name, x in own.items()},
    }
    if shares := ours[max(ours)].usage.percent_by_process():
        report["cpu_percent_by_process"] = shares
    for name, own in rivals.items() if any(x.first_audio_s for x in ours.values()) else ():
        (our_wait_s, our_rate), (wait_s, rate) = _best(ours), _best(own)
        report[f"against_{name}"] = {
            "first_audio": wait_s / our_wait_s,
            "throughput": our_rate / rate,
        }
    return report


def _best(rows: dict[Any, Measurement]) -> tuple[float, float]:
    """Return the lowest median wait and the highest throughput, each from its best row."""
    served = [row for row in rows.values() if row.first_audio_s]
    return min(median(row.first_audio_s) for row in served), max(row.throughput for row in served)
