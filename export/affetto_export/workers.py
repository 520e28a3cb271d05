"""Exporting in other processes: several graphs at once, and a server is not left holding torch."""

import gc
import importlib
import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from affetto_models.catalogue import read_header
from affetto_models.user_cache import cached_folder
from affetto_spec.errors import AffettoError
from affetto_spec.files import sha256_of
from affetto_spec.manifest import Manifest

if TYPE_CHECKING:
    from affetto_export.exportable import Exportable

log = logging.getLogger(__name__)

MAX_WORKERS, REPORT_EVERY_S = 4, 5.0
Checkpoints = tuple[Path, ...]
"""These are a model's own checkpoint, and then those of the models that are exported into its
graphs.
"""


def worker_pool(workers: int) -> ProcessPoolExecutor:
    """Return processes that end with this one, even if it is killed outright."""
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def export_entries(entries: Mapping[str, Checkpoints]) -> None:
    """Fill these entries of the user's cache, and report the progress."""
    workers, started = min(len(os.sched_getaffinity(0)), MAX_WORKERS), time.monotonic()
    names = [read_header(checkpoints[0]).model for checkpoints in entries.values()]
    log.info("Preparing %s; this happens once", ", ".join(names))
    others, done = set(multiprocessing.active_children()), dict[str, bool]()

    def fill(checkpoints: Checkpoints, folder: Path) -> None:
        manifest = pool.submit(_manifest, checkpoints).result()
        jobs = {
            stage.name: pool.submit(_export, checkpoints, stage.name, folder)
            for stage in manifest.stages()
        }
        done.update(dict.fromkeys(jobs, False))
        for name, job in jobs.items():
            job.result()
            done[name] = True
        weights = "+".join(sha256_of(path)[:12] for path in checkpoints)
        replace(manifest, weights=weights).write(folder)

    with (
        worker_pool(workers) as pool,
        ThreadPoolExecutor(len(entries)) as threads,
    ):
        try:
            for _ in range(workers - len(entries)):
                pool.submit(_prepare)
            fills = [
                threads.submit(cached_folder, e, partial(fill, c), True) for e, c in entries.items()
            ]
            while True:
                finished, pending = wait(fills, REPORT_EVERY_S, FIRST_EXCEPTION)
                folders = [future.result() for future in finished]
                if not pending:
                    break
                _report(list(done.values()), time.monotonic() - started)
        except BrokenProcessPool as error:
            raise AffettoError("the exporter was killed, perhaps for lack of memory") from error
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise
    log.info("Exported and checked %d graphs, into %s", len(done), folders[0].parent)


def _report(done: Sequence[bool], elapsed_s: float) -> None:
    doing = f"{sum(done)} of {len(done)} graphs are exported" if done else "loading the weights"
    log.info("  %.0f s: %s", elapsed_s, doing)


def _prepare() -> None:
    # Tracing makes millions of small objects, and collecting as it goes takes a third of its time.
    gc.disable()
    importlib.import_module("affetto_export.graphs")


@lru_cache(1)
def _load(checkpoints: Checkpoints) -> "Exportable":
    _prepare()
    name = read_header(checkpoints[0]).model
    model: Exportable = importlib.import_module(f"affetto_export.pipelines.{name}").load(
        *checkpoints
    )
    return model


def _manifest(checkpoints: Checkpoints) -> Manifest:
    return _load(checkpoints).manifest


def _export(checkpoints: Checkpoints, stage: str, folder: Path) -> None:
    (graph,) = (graph for graph in _load(checkpoints).graphs if graph.stage.name == stage)
    from affetto_export.graphs import export_graph

    export_graph(graph, folder / f"{stage}.onnx")
    gc.collect()
