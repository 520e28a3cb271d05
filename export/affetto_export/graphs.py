"""Tracing stages from PyTorch, and holding the graphs that come of it to PyTorch."""

import importlib
import itertools
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torch.fx.config
from onnxscript import ir, optimizer

from affetto_export import precision
from affetto_export.exportable import Exportable, Graph, example_inputs
from affetto_export.traces.sources import Checkpoints, source_of
from affetto_kernels import onnx_function
from affetto_models.catalogue import read_header
from affetto_spec.arrays import Arrays
from affetto_spec.errors import AffettoError
from affetto_spec.stages import Axis

OPSET, IR_VERSION = 18, 10
TOLERANCE = 1e-4
"""This is a share of the output's peak, or absolute where the peak is under 1."""
LARGEST_FOLDED = 1024
"""A constant with more elements than this stays the few nodes that make it, until binding."""


def load(checkpoints: Checkpoints) -> Exportable:
    name = read_header(checkpoints[0]).model
    exporter = importlib.import_module(f"affetto_export.pipelines.{name}")
    model: Exportable = exporter.load(*checkpoints)
    return model


def trace(graph: Graph, sources: Arrays | None = None) -> onnx.ModelProto:
    """With `sources`, each weight becomes an input, whose doc string names it among those."""
    model = _exported(graph)
    if sources is not None:
        learnt = graph.module.state_dict()
        for name in [name for name in model.graph.initializers if name in learnt]:
            weight = model.graph.initializers.pop(name)
            weight.const_value = None
            weight.doc_string = source_of(name, learnt[name].numpy(), sources)
            model.graph.inputs.append(weight)
    optimizer.optimize_ir(model, output_size_limit=LARGEST_FOLDED)
    _tidy(model, len(graph.stage.graph_inputs))
    traced: onnx.ModelProto = ir.to_proto(model)
    # Rounding would flip durations, so a stage that makes them is in fp32 throughout.
    makes_durations = any(port.name == "SPANS" for port in graph.stage.outputs)
    precision.mark(traced, ("",) if makes_durations else graph.exact)
    onnx_function.attach(traced)
    traced.ir_version = IR_VERSION
    return traced


def _tidy(model: ir.Model, ports: int) -> None:
    """Drop unused weights and the exporter's notes, and number the values across all subgraphs."""
    graph, numbers = model.graph, itertools.count()
    for weight in [weight for weight in graph.inputs[ports:] if not weight.uses()]:
        graph.inputs.remove(weight)
    inner = [value for subgraph in graph.subgraphs() for value in subgraph.inputs]
    made = [value for node in graph.all_nodes() for value in node.outputs]
    named = {*graph.inputs[:ports], *graph.outputs}
    for value in (*graph.inputs, *list(graph.initializers.values()), *inner, *made):
        value.metadata_props.clear()
        if value.name and value not in named:
            value.name = f"v{next(numbers)}"
    for value in made:
        if value.shape is not None:
            value.shape = ir.Shape([dim if isinstance(dim, int) else None for dim in value.shape])
    for notes in (model.metadata_props, *(each.metadata_props for each in model.graphs())):
        notes.clear()


def _exported(graph: Graph) -> ir.Model:
    stage, dynamic = graph.stage, torch.export.Dim.DYNAMIC
    examples, axes = example_inputs(stage, 2, stage.lengths[0] + 5), torch.export.ShapesCollection()
    for port, example in zip(stage.graph_inputs, examples, strict=True):
        varying = (i for i, dim in enumerate(port.dims, 1) if isinstance(dim, Axis))
        axes[example] = dict.fromkeys((0, *varying), dynamic)
    # The exporter reports on torchvision and on its own deprecations, which no user can act on.
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    torch.fx.config.do_not_emit_stack_traces = True  # They are slow, and hold local paths.
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            graph.module.eval().requires_grad_(False),
            examples,
            input_names=[port.name for port in stage.graph_inputs],
            output_names=[port.name for port in stage.graph_outputs],
            dynamic_shapes=axes.dynamic_shapes(graph.module, examples),
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model


def verify(graph: Graph, path: Path) -> None:
    """Compare with PyTorch at shapes that tracing never saw."""
    stage = graph.stage
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for batch, length in ((1, stage.lengths[-1]), (3, stage.lengths[0])):
        inputs = example_inputs(stage, batch, length)
        with torch.no_grad():
            expected = graph.module(*inputs)
        feed = {port.name: x.numpy() for port, x in zip(stage.graph_inputs, inputs, strict=True)}
        for port, ours, theirs in zip(
            stage.graph_outputs, session.run(None, feed), expected, strict=True
        ):
            where = f"{stage.name}'s {port.name} at batch {batch} and length {length}"
            if ours.shape != port.shape(batch, length):
                raise AffettoError(f"{where} has the undeclared shape {ours.shape}")
            error = np.abs(ours - theirs.numpy()).max() / max(float(theirs.abs().max()), 1)
            if not error <= TOLERANCE:
                raise AffettoError(f"{where} differs from PyTorch by {error:.2g}")
