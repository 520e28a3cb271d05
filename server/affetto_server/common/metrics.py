"""What a speech service needs to know beside Triton's own metrics.

Each model process writes to a mapped file, and the launcher serves their sum with Triton's.
Triton's API for custom metrics is not used: called from several threads, it crashes the process.
Labels hold only model names and causes from a fixed list, never anything that a caller sent.
"""

import threading
from functools import cache
from typing import Any

import prometheus_client

from affetto_spec.metrics import METRICS

VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_lock = threading.Lock()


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
