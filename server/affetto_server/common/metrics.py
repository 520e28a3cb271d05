"""What a speech service needs to know beside Triton's own metrics.

Each model process writes to a mapped file, and the door serves their sum with Triton's.
Triton's API for custom metrics is not used: called from several threads, it crashes the process.
Labels hold only the names of models, keys and causes, never anything that a caller sent.
"""

import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

import prometheus_client

from affetto_server.common.run_folder import reserve
from affetto_spec.metrics import METRICS

VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
FILE_BYTES = {"counter": 1 << 20, "histogram": 1 << 16, "gauge_sum": 1 << 16}
"""The first has room for several series of each key."""
_lock = threading.Lock()


def reserve_files() -> None:
    """Make the files that prometheus_client will map, which it would leave sparse."""
    for kind, size in FILE_BYTES.items() if (folder := os.environ.get(VARIABLE)) else ():
        with Path(str(folder), f"{kind}_{os.getpid()}.db").open("ab") as file:
            reserve(file, size)


@cache
def _family(name: str, labels: tuple[str, ...]) -> Any:
    kind, description, buckets = METRICS[name]
    options: dict[str, Any] = {"buckets": buckets} if buckets else {}
    if kind == "Gauge":
        options["multiprocess_mode"] = "sum"
    return getattr(prometheus_client, kind)(f"affetto_{name}", description, labels, **options)


@cache
def metric(name: str, **labels: str) -> Any:
    with _lock:
        return _family(name, tuple(labels)).labels(**labels)


def count_request(model: str, key: str | None, outcome: str) -> None:
    metric("requests_total", model=model, outcome=outcome).inc(1)
    if key:
        metric("key_requests_total", key=key, outcome=outcome).inc(1)


def count_audio(model: str, key: str | None, seconds: float) -> None:
    metric("audio_seconds_total", model=model).inc(seconds)
    if key:
        metric("key_audio_seconds_total", key=key).inc(seconds)
