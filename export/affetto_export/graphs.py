"""One stage from PyTorch to an ONNX file that is known to compute the same."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torch.fx.config

from affetto_export import precision
from affetto_export.exportable import Graph, example_inputs
from affetto_export.surgery import tune
from affetto_kernels import onnx_function
from affetto_spec.errors import AffettoError
from affetto_spec.stages import LARGEST_SHAPES, Axis

OPSET, IR_VERSION = 18, 10
TOLERANCE = 1e-4
"""This is a share of the output's peak, or absolute where the peak is under 1."""


def trace(graph: Graph) -> onnx.ModelProto:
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
            verbose=False,
        )
    assert program is not None
    return program.model_proto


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


def export_graph(graph: Graph, path: Path) -> None:
    model = trace(graph)
    # Rounding would flip durations, so a stage that makes them is in fp32 throughout.
    if all(port.name != "SPANS" for port in graph.stage.outputs):
        precision.mark(model, graph.exact)
    model = tune(model, graph.stage)
    onnx_function.attach(model)
    model.ir_version = IR_VERSION
    largest = {port.name: port.shape(*graph.stage.profile[-1]) for port in graph.stage.graph_inputs}
    model.metadata_props.add(key=LARGEST_SHAPES, value=json.dumps(largest))
    onnx.save(model, path)
    verify(graph, path)
