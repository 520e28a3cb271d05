"""The metrics port serves Triton's own page, our models' metrics and what is deployed."""

import asyncio
from collections.abc import Iterator
from importlib.metadata import version

import aiohttp
from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from affetto_server.common.settings import METRICS_SOCKET, RUN, Settings
from affetto_server.door.entry import Door
from affetto_server.ports.web_server import session_to
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES

SCRAPE_TIMEOUT_S = 10
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _Ours:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._release = settings, version("affetto")

    def collect(self) -> Iterator[Metric]:
        folder, repository = self._settings.folder, self._settings.repository
        files = [str(path) for where in (folder, folder / RUN) for path in where.glob("*.db")]
        yield from MultiProcessCollector.merge(files)  # type: ignore[no-untyped-call]
        labels = "model", "release", "weights"
        info = GaugeMetricFamily("affetto_model_info", "What is being served", labels=labels)
        for name in (name for name in PIPELINES if (repository / name).is_dir()):
            info.add_metric([name, self._release, Manifest.read(repository / name).weights], 1)
        yield info


def application(door: Door) -> web.Application:
    """Triton's page goes through as it is, since parsing it would rename its counters."""
    (registry := CollectorRegistry()).register(_Ours(door.settings))

    async def page(_: web.Request) -> web.Response:
        try:
            async with (
                session_to(door.settings.sockets / METRICS_SOCKET, SCRAPE_TIMEOUT_S) as triton,
                triton.get("/metrics", skip_auto_headers=["Accept-Encoding"]) as tritons,
            ):
                body = await tritons.read() + await asyncio.to_thread(generate_latest, registry)
        except (aiohttp.ClientError, OSError):
            raise web.HTTPServiceUnavailable from None
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})

    app = web.Application()
    app.router.add_get("/{path:.*}", page)
    return app
