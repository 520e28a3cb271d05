"""The load generator's own view of a run: as Prometheus metrics, and as a picture."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affetto_spec.files import replacing
from affetto_spec.metrics import SECONDS


class View:
    """Records nothing unless it is given a port."""

    def __init__(self, port: int | None = None) -> None:
        self._exposed = port is not None
        if port is not None:
            import prometheus_client as client

            registry = client.CollectorRegistry()
            shared: dict[str, Any] = {"namespace": "affetto_load", "registry": registry}
            self._requests = client.Counter("requests", "By status", ["model", "status"], **shared)
            self._waits = client.Histogram(
                "wait_seconds",
                "For first audio, or a live chunk",
                ["model"],
                buckets=SECONDS,
                **shared,
            )
            client.start_http_server(port, "127.0.0.1", registry)

    def record(self, model: str, status: str, wait_s: float | None = None) -> None:
        if self._exposed:
            self._requests.labels(model, status).inc()
            if wait_s is not None:
                self._waits.labels(model).observe(wait_s)


def draw(rows: Mapping[str, Mapping[str, Any]], path: Path) -> None:
    """Latency against the number of streams."""
    from matplotlib.figure import Figure

    ours = [row for row in rows.values() if "streams" in row]
    column = "first_audio_ms" if "first_audio_ms" in ours[0] else "chunk_latency_ms"
    axes = (figure := Figure((6, 3.5), layout="constrained")).subplots()
    for percentile in ("p50", "p90", "p99"):
        points = sorted((row["streams"], row[column][percentile]) for row in ours if row[column])
        axes.plot([x for x, _ in points], [y for _, y in points], marker="o", label=percentile)
    axes.set(xlabel="streams at once", ylabel=column.replace("_ms", ", ms").replace("_", " "))
    axes.set_ylim(bottom=0)
    axes.legend()
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=120)
