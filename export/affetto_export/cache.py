"""Exported graphs, kept for each user. A hit imports no torch."""

import hashlib
import importlib
import logging
import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

import affetto_export
import affetto_kernels
import affetto_models
import affetto_spec
from affetto_models.catalogue import bundled, read_header
from affetto_models.user_cache import cached_folder, is_cached
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.files import sha256_of
from affetto_spec.pipelines import EMBEDDED, PIPELINES

log = logging.getLogger(__name__)

MAX_WORKERS = 3


def cache_key(*checkpoints: Path) -> str:
    """The exporter's version is the hash of its source, which nobody can forget to raise."""
    packages = affetto_export, affetto_kernels, affetto_models, affetto_spec
    sources = (path for p in packages for path in sorted(Path(p.__path__[0]).rglob("*.py")))
    digests = "".join(map(sha256_of, [*checkpoints, *sources]))
    return hashlib.sha256(digests.encode()).hexdigest()[:20]


def export_all(pipelines: Sequence[str] | None, checkpoints: Sequence[Path]) -> list[Path]:
    """Export these pipelines, or all, from `checkpoints` where given and else the bundled ones."""
    names = list(pipelines or PIPELINES)
    names += dict.fromkeys(shared for name in names for shared in PIPELINES.get(name, ()))
    embedded = {name: EMBEDDED.get(name, ()) for name in names}
    used = dict.fromkeys([*names, *(part for parts in embedded.values() for part in parts)])
    given: dict[str, Path] = {}
    for path in checkpoints:
        if (name := read_header(path).model) not in used:
            raise InvalidArgumentError(f"{path} holds {name}, but the models are {', '.join(used)}")
        if given.setdefault(name, path) != path:
            raise InvalidArgumentError(f"{given[name]} and {path} both hold {name}; give one")
    jobs = [[given.get(n, bundled(n)) for n in (name, *embedded[name])] for name in names]
    if missing := [job for job in jobs if not is_cached(_entry(job))]:
        _export_apart(missing)
    return [exported(*job) for job in jobs]


def _entry(checkpoints: Sequence[Path]) -> str:
    return f"{read_header(checkpoints[0]).model}-{cache_key(*checkpoints)}"


def exported(*checkpoints: Path) -> Path:
    """The folder with the first checkpoint's manifest and one ONNX file for each stage."""
    return cached_folder(_entry(checkpoints), partial(_export, checkpoints))


def _export_apart(jobs: Sequence[Sequence[Path]]) -> None:
    """In other processes: several at once, and a server is not left holding torch."""
    workers = min(len(jobs), len(os.sched_getaffinity(0)), MAX_WORKERS)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        try:
            futures = {
                pool.submit(exported, *job): read_header(job[0]).model for job in reversed(jobs)
            }
            log.info("Preparing %s; this happens once", ", ".join(reversed(futures.values())))
            for future in as_completed(futures):
                log.info(
                    "Exported and checked %s, into %s", futures[future], future.result().parent
                )
        except BrokenProcessPool as error:
            raise AffettoError("the exporter was killed, perhaps for lack of memory") from error
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _export(checkpoints: Sequence[Path], folder: Path) -> None:
    from affetto_export.exportable import Exportable
    from affetto_export.graphs import export_graph

    exporter = importlib.import_module(
        f"affetto_export.pipelines.{read_header(checkpoints[0]).model}"
    )
    model: Exportable = exporter.load(*checkpoints)
    for graph in model.graphs:
        export_graph(graph, folder / f"{graph.stage.name}.onnx")
    model.manifest.write(folder)
