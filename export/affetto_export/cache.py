"""Exported graphs, kept for each user. A hit imports no torch."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import affetto_export
import affetto_kernels
import affetto_models
import affetto_spec
from affetto_export.workers import export_entries
from affetto_models.catalogue import bundled, read_header
from affetto_models.user_cache import entry_path, is_cached
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import sha256_of
from affetto_spec.pipelines import PIPELINES, embedded_in

NOT_TRACED = {
    *("builder", "ceiling", "compiler", "configs", "engine_check", "engines", "errors", "files"),
    *("fused", "metrics", "privacy", "repository", "sizing", "tables", "wire"),
}


def cache_key(*checkpoints: Path) -> str:
    """The exporter's version is the hash of its source, which nobody can forget to raise."""
    packages = affetto_export, affetto_kernels, affetto_models, affetto_spec
    sources = (path for p in packages for path in sorted(Path(p.__path__[0]).rglob("*.py")))
    skipped = NOT_TRACED | set(PIPELINES) - {read_header(path).model for path in checkpoints}
    traced = (path for path in sources if not skipped & {path.stem, path.parent.name})
    digests = "".join(map(sha256_of, [*checkpoints, *traced]))
    return hashlib.sha256(digests.encode()).hexdigest()[:20]


def export_all(pipelines: Sequence[str] | None, checkpoints: Sequence[Path]) -> list[Path]:
    """Export these pipelines, or all, from `checkpoints` where given and else the bundled ones.

    Each folder holds a manifest, and one ONNX file for each stage.
    """
    names = list(pipelines or PIPELINES)
    names += dict.fromkeys(shared for name in names for shared in PIPELINES[name].shared)
    embedded = {name: embedded_in(name) for name in names}
    used = dict.fromkeys([*names, *(part for parts in embedded.values() for part in parts)])
    given: dict[str, Path] = {}
    for path in checkpoints:
        if (name := read_header(path).model) not in used:
            raise InvalidArgumentError(f"{path} holds {name}, but the models are {', '.join(used)}")
        if given.setdefault(name, path) != path:
            raise InvalidArgumentError(f"{given[name]} and {path} both hold {name}; give one")
    jobs = [tuple(given.get(n, bundled(n)) for n in (name, *embedded[name])) for name in names]
    entries = {f"{name}-{cache_key(*job)}": job for name, job in zip(names, jobs, strict=True)}
    if missing := {entry: job for entry, job in entries.items() if not is_cached(entry)}:
        export_entries(missing)
    return [entry_path(entry) for entry in entries]
