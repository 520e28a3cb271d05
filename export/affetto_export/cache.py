"""The graphs that are served, kept for each user."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import affetto_export
import affetto_kernels
import affetto_models
import affetto_spec
from affetto_export.traces.archive import Trace, digest_of, shipped
from affetto_export.traces.sources import Checkpoints
from affetto_export.workers import run_jobs
from affetto_models.catalogue import bundled, read_header
from affetto_spec.cache.entries import cached_folder, entry_path, is_cached
from affetto_spec.cache.wheels import SILERO
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.files import sha256_of
from affetto_spec.manifest import Precision
from affetto_spec.pipelines import PIPELINES, embedded_in

log = logging.getLogger(__name__)

EXPORTER = Path(affetto_export.__path__[0])


def fitting_trace(checkpoints: Checkpoints) -> Trace | None:
    path = shipped(read_header(checkpoints[0]).model)
    return trace if path.exists() and (trace := Trace.read(path)).fits(checkpoints) else None


def cache_key(checkpoints: Checkpoints) -> str:
    """Hash the weights, the trace and the code that joins them, which nobody can forget to do.

    Where no trace fits, the networks' source stands in for it.
    """
    model = read_header(checkpoints[0]).model
    if fitting_trace(checkpoints):
        code = ["surgery.py", "int8/layers.py", "traces/binding.py", f"contents/{model}.py"]
        files = [shipped(model), *filter(Path.exists, (EXPORTER / name for name in code))]
    else:
        packages = affetto_export, affetto_kernels, affetto_models, affetto_spec
        files = [path for p in packages for path in sorted(Path(p.__path__[0]).rglob("*.py"))]
    digests = "".join(map(sha256_of, [*checkpoints, *files]))
    return hashlib.sha256(digests.encode()).hexdigest()[:20]


def listens(model: str) -> bool:
    """Say whether it takes recordings, which go through Silero's detector."""
    return model in PIPELINES and not {"SOURCE", "REFERENCE"}.isdisjoint(PIPELINES[model].inputs)


def checkpoints_for(
    pipelines: Sequence[str] | None, checkpoints: Sequence[Path]
) -> dict[str, Checkpoints]:
    """Choose weights for these pipelines, or all, and for the shared models that they call."""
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
    return {n: tuple(given.get(part, bundled(part)) for part in (n, *embedded[n])) for n in names}


def export_all(
    pipelines: Sequence[str] | None, checkpoints: Sequence[Path], precision: Precision | None = None
) -> list[Path]:
    """Export these pipelines, or all, from `checkpoints` where given and else the bundled ones.

    Each folder holds a manifest, and one ONNX file for each stage. After this, serving them needs
    no network.
    """
    chosen = checkpoints_for(pipelines, checkpoints)
    precisions = {name: _reachable(precision or "int8", own) for name, own in chosen.items()}
    entries = {name: f"{name}-{precisions[name]}-{cache_key(own)}" for name, own in chosen.items()}
    if missing := [name for name, entry in entries.items() if not is_cached(entry)]:
        for name in missing:
            _check_exportable(chosen[name])
        kinds = ", ".join(f"{name} in {precisions[name]}" for name in missing)
        log.info("Preparing %s; this happens once", kinds)
        run_jobs({n: partial(_export, entries[n], chosen[n], precisions[n]) for n in missing})
    if any(map(listens, chosen)):
        SILERO.path()
    return [entry_path(entry) for entry in entries.values()]


def _reachable(precision: Precision, checkpoints: Checkpoints) -> Precision:
    """Ranges, and the proof that they cost no sound, hold only for the weights that they are of."""
    trace = fitting_trace(checkpoints)
    calibrated = trace and trace.ranges and trace.calibrated_for == digest_of(checkpoints)
    return precision if calibrated else "fp32"


def _check_exportable(checkpoints: Checkpoints) -> None:
    if not (fitting_trace(checkpoints) or all(map(find_spec, ("torch", "onnxscript")))):
        own = [p for p in checkpoints if p != bundled(read_header(p).model)] or checkpoints
        raise AffettoError(
            f"{own[0]} has other sizes or settings than the bundled model, and tracing it needs "
            "torch; install Affetto with its [export] extra"
        )


def _export(entry: str, checkpoints: Checkpoints, precision: Precision) -> None:
    from affetto_export.traces.making import bind_trace, export_anew

    trace = fitting_trace(checkpoints)
    fill = (
        partial(bind_trace, trace, checkpoints, precision)
        if trace
        else partial(export_anew, checkpoints)
    )
    cached_folder(entry, fill, checksums=True)
