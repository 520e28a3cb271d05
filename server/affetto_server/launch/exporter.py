"""The metrics port serves Triton's own page, our models' metrics and what is deployed."""

import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import aiohttp
from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES

SCRAPE_TIMEOUT = aiohttp.ClientTimeout(10)
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _WithoutQuotes(logging.Filter):
    """aiohttp logs a malformed request with the offending line, which may hold a token."""

    def filter(self, record: logging.LogRecord) -> bool:
        kind, _, trace = record.exc_info or (None, None, None)
        if kind and issubclass(kind, aiohttp.http.HttpProcessingError):
            return False
        if kind:
            record.exc_info = Exception, Exception(kind.__name__), trace
        return True


http_log = logging.getLogger("affetto_server.http")
http_log.addFilter(_WithoutQuotes())


class _Deployment:
    def __init__(self, repository: Path) -> None:
        self._repository, self._release = repository, version("affetto")

    def collect(self) -> Iterator[GaugeMetricFamily]:
        labels = "model", "release", "weights"
        info = GaugeMetricFamily("affetto_model_info", "What is being served", labels=labels)
        for folder in filter(Path.is_dir, (self._repository / name for name in PIPELINES)):
            info.add_metric([folder.name, self._release, Manifest.read(folder).weights], 1)
        yield info


@asynccontextmanager
async def exporting(
    host: str, port: int, run: Path, repository: Path, triton_url: str
) -> AsyncIterator[None]:
    """Triton's page goes through as it is, since parsing it would rename its counters."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry, str(run))  # type: ignore[no-untyped-call]
    registry.register(_Deployment(repository))

    async def page(_: web.Request) -> web.Response:
        try:
            async with aiohttp.request("GET", triton_url, timeout=SCRAPE_TIMEOUT) as tritons:
                body = await tritons.read() + generate_latest(registry)
        except (aiohttp.ClientError, TimeoutError):
            raise web.HTTPServiceUnavailable from None
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})

    app = web.Application()
    app.router.add_get("/{path:.*}", page)
    runner = web.AppRunner(app, access_log=None, logger=http_log, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield
    finally:
        await runner.cleanup()
