"""The jobs that make a model's traces and graphs, each in a worker process."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import onnx

from affetto_export.contents import described, int8_layers
from affetto_export.int8.calibration import Call, calibrate
from affetto_export.int8.layers import quantise
from affetto_export.surgery import Editor
from affetto_export.traces.archive import Trace, digest_of, settings_of, shapes_of
from affetto_export.traces.binding import bind, finish, tables_in
from affetto_export.traces.sources import Checkpoints, sources_of
from affetto_spec.arrays import Arrays
from affetto_spec.manifest import Manifest, Precision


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


def write_ranges(checkpoints: Checkpoints, path: Path, calls: Mapping[str, Sequence[Call]]) -> None:
    """Add to a trace the int8 calibration of these weights."""
    trace, sources = Trace.read(path), sources_of(checkpoints)
    stages = {stage.name: stage for stage in trace.manifest.stages()}
    ranges = {
        name: calibrate(_bound(trace, name, sources), stages[name], layers, calls[name])
        for name, layers in int8_layers(trace.manifest.pipeline).items()
    }
    replace(trace, calibrated_for=digest_of(checkpoints), ranges=ranges).write(path)


def _bound(trace: Trace, stage: str, sources: Arrays) -> Editor:
    return bind(onnx.load_from_string(trace.graphs[stage]), sources)


def bind_trace(trace: Trace, checkpoints: Checkpoints, precision: Precision, folder: Path) -> None:
    sources = sources_of(checkpoints)
    for stage in trace.manifest.stages():
        editor = _bound(trace, stage.name, sources)
        if precision == "int8" and stage.name in trace.ranges:
            quantise(editor, trace.ranges[stage.name])
        onnx.save(finish(editor, stage), folder / f"{stage.name}.onnx")
    _write_manifest(replace(trace.manifest, precision=precision), checkpoints, folder)


def export_anew(checkpoints: Checkpoints, folder: Path) -> None:
    """Export checkpoints that no shipped trace fits, which needs torch."""
    gc.disable()
    from affetto_export import graphs

    model = graphs.load(checkpoints)
    for graph in model.graphs:
        path = folder / f"{graph.stage.name}.onnx"
        onnx.save(finish(bind(graphs.trace(graph), {}), graph.stage), path)
        graphs.verify(graph, path)
        gc.collect()
    _write_manifest(model.manifest, checkpoints, folder)


def _write_manifest(manifest: Manifest, checkpoints: Checkpoints, folder: Path) -> None:
    replace(described(manifest, checkpoints[0]), weights=digest_of(checkpoints)).write(folder)
