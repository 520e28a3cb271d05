"""Exported graphs, kept for each user. A hit imports no torch."""

import hashlib
import importlib
import logging
from collections.abc import Sequence
from pathlib import Path

import affetto_export
import affetto_models
import affetto_spec
from affetto_models.catalogue import bundled, read_header
from affetto_models.user_cache import cached_folder
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import sha256_of
from affetto_spec.pipelines import PIPELINES

log = logging.getLogger(__name__)


def cache_key(checkpoint: Path) -> str:
    """The exporter's version is the hash of its source, which nobody can forget to raise."""
    packages = affetto_export, affetto_models, affetto_spec
    sources = (path for p in packages for path in sorted(Path(p.__path__[0]).rglob("*.py")))
    digests = "".join(map(sha256_of, [checkpoint, *sources]))
    return hashlib.sha256(digests.encode()).hexdigest()[:20]


def export_all(pipelines: Sequence[str] | None, checkpoints: Sequence[Path]) -> list[Path]:
    """Export these pipelines, or all, from `checkpoints` where given and else the bundled ones."""
    names = list(pipelines or PIPELINES)
    names += dict.fromkeys(shared for name in names for shared in PIPELINES.get(name, ()))
    given: dict[str, Path] = {}
    for path in checkpoints:
        if (name := read_header(path).model) not in names:
            raise InvalidArgumentError(
                f"{path} holds {name}, but the models are {', '.join(names)}"
            )
        if given.setdefault(name, path) != path:
            raise InvalidArgumentError(f"{given[name]} and {path} both hold {name}; give one")
    return [exported(given.get(name, bundled(name))) for name in names]


def exported(checkpoint: Path) -> Path:
    """The folder with this checkpoint's manifest and one ONNX file for each stage."""
    pipeline = read_header(checkpoint).model
    name = f"{pipeline}-{cache_key(checkpoint)}"
    return cached_folder(name, lambda folder: _export(pipeline, checkpoint, folder))


def _export(pipeline: str, checkpoint: Path, folder: Path) -> None:
    log.info("Preparing %s; this happens once, into %s", pipeline, folder.parent)
    from affetto_export.graphs import Exportable, export_graph

    model: Exportable = importlib.import_module(f"affetto_export.pipelines.{pipeline}").load(
        checkpoint
    )
    for number, graph in enumerate(model.graphs, 1):
        log.info(
            "Exporting and checking %s (%d of %d)", graph.stage.name, number, len(model.graphs)
        )
        export_graph(graph, folder / f"{graph.stage.name}.onnx")
    model.manifest.write(folder)
