"""What a speech service needs to know beside Triton's own metrics.

Each model process writes to a mapped file, and the launcher serves their sum with Triton's.
Triton's API for custom metrics is not used: called from several threads, it crashes the process.
Labels hold only model names and causes from a fixed list, never anything that a caller sent.
"""

import socket
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import prometheus_client
from prometheus_client.multiprocess import MultiProcessCollector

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


@contextmanager
def exposed(host: str, port: int, folder: Path, triton_url: str) -> Iterator[None]:
    """Triton's page goes through as it is: parsing it would rename its counters."""
    registry = prometheus_client.CollectorRegistry()
    MultiProcessCollector(registry, str(folder))  # type: ignore[no-untyped-call]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    class Page(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            try:
                with direct.open(triton_url, timeout=self.timeout) as page:
                    body = page.read() + prometheus_client.generate_latest(registry)
            except OSError:
                return self.send_error(503)
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(body)
            return None

        def log_message(self, *_: Any) -> None:
            """A line for every scrape would fill the log."""

    class Listener(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    with Listener((host, port), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
