"""The jobs that make a model's traces and graphs, each in a worker process."""

import gc
from dataclasses import replace
from pathlib import Path

import onnx

from affetto_export.contents import described
from affetto_export.traces.archive import Trace, settings_of, shapes_of
from affetto_export.traces.binding import bind, tables_in
from affetto_export.traces.sources import Checkpoints, sources_of
from affetto_spec.files import sha256_of
from affetto_spec.manifest import Manifest


def write_trace(checkpoints: Checkpoints, path: Path) -> None:
    # Tracing makes millions of small objects, and collecting as it goes takes a third of its time.
    gc.disable()
    from affetto_export import graphs

    model, sources = graphs.load(checkpoints), sources_of(checkpoints)
    traced = {graph.stage.name: graphs.trace(graph, sources) for graph in model.graphs}
    tables = sorted(tables_in(list(traced.values())))
    files = {name: graph.SerializeToString() for name, graph in traced.items()}
    shapes = shapes_of(checkpoints)
    Trace(model.manifest, settings_of(checkpoints), shapes, tables, files).write(path)
    gc.collect()


def bind_trace(trace: Trace, checkpoints: Checkpoints, folder: Path) -> None:
    sources = sources_of(checkpoints)
    for stage in trace.manifest.stages():
        model = bind(onnx.load_from_string(trace.graphs[stage.name]), stage, sources)
        onnx.save(model, folder / f"{stage.name}.onnx")
    _write_manifest(trace.manifest, checkpoints, folder)


def export_anew(checkpoints: Checkpoints, folder: Path) -> None:
    """Export checkpoints that no shipped trace fits, which needs torch."""
    gc.disable()
    from affetto_export import graphs

    model = graphs.load(checkpoints)
    for graph in model.graphs:
        path = folder / f"{graph.stage.name}.onnx"
        onnx.save(bind(graphs.trace(graph), graph.stage, {}), path)
        graphs.verify(graph, path)
        gc.collect()
    _write_manifest(model.manifest, checkpoints, folder)


def _write_manifest(manifest: Manifest, checkpoints: Checkpoints, folder: Path) -> None:
    weights = "+".join(sha256_of(path)[:12] for path in checkpoints)
    replace(described(manifest, checkpoints[0]), weights=weights).write(folder)
