"""One stage from PyTorch to an ONNX file that is known to compute the same."""

import json
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from affetto_export.surgery import tune
from affetto_spec.errors import AffettoError
from affetto_spec.pipelines import Manifest
from affetto_spec.stages import LARGEST_SHAPES, Axis, Stage

OPSET, IR_VERSION = 18, 10
TOLERANCE = 1e-4
"""Of the output's peak, or absolute where the peak is under 1."""
EXAMPLE_SYMBOLS = 40
EXAMPLE_RANGES = {"F0": (180.0, 30.0), "MEL": (-6.0, 1.0)}


@dataclass(frozen=True)
class Graph:
    stage: Stage
    module: nn.Module


@dataclass(frozen=True)
class Exportable:
    manifest: Manifest
    graphs: tuple[Graph, ...]


def example_inputs(stage: Stage, batch: int, length: int) -> tuple[Tensor, ...]:
    """Random inputs, in which every row of a mask ends at a different place."""
    generator = torch.Generator().manual_seed(length)
    inputs = []
    for port in stage.inputs:
        shape = port.shape(batch, length)
        if port.name.endswith("MASK"):
            ends = shape[1] - torch.arange(batch)[:, None] * (shape[1] // (batch + 1))
            inputs.append((torch.arange(shape[1]) < ends).float())
        elif port.dtype == "int32":
            choices = EXAMPLE_SYMBOLS if port.name == "IDS" else 1
            inputs.append(torch.randint(choices, shape, generator=generator).int())
        else:
            mean, std = EXAMPLE_RANGES.get(port.name.rpartition("_")[2], (0.0, 1.0))
            inputs.append(torch.normal(mean, std, shape, generator=generator))
    return tuple(inputs)


def trace(graph: Graph) -> onnx.ModelProto:
    stage, dynamic = graph.stage, torch.export.Dim.DYNAMIC
    axes = tuple(
        {0: dynamic} | {i: dynamic for i, dim in enumerate(port.dims, 1) if isinstance(dim, Axis)}
        for port in stage.inputs
    )
    # The exporter reports on torchvision and on its own deprecations, which no user can act on.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            graph.module.eval(),
            example_inputs(stage, 2, stage.lengths[0] + 5),
            input_names=[port.name for port in stage.inputs],
            output_names=[port.name for port in stage.outputs],
            dynamic_shapes=axes,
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
        feed = {port.name: x.numpy() for port, x in zip(stage.inputs, inputs, strict=True)}
        for port, ours, theirs in zip(
            stage.outputs, session.run(None, feed), expected, strict=True
        ):
            where = f"{stage.name}'s {port.name} at batch {batch} and length {length}"
            if ours.shape != port.shape(batch, length):
                raise AffettoError(f"{where} has the undeclared shape {ours.shape}")
            error = np.abs(ours - theirs.numpy()).max() / max(float(theirs.abs().max()), 1)
            if not error <= TOLERANCE:
                raise AffettoError(f"{where} differs from PyTorch by {error:.2g}")


def export_graph(graph: Graph, path: Path) -> None:
    model = tune(trace(graph), graph.stage)
    model.ir_version = IR_VERSION
    largest = {port.name: port.shape(*graph.stage.profile[-1]) for port in graph.stage.inputs}
    model.metadata_props.add(key=LARGEST_SHAPES, value=json.dumps(largest))
    onnx.save(model, path)
    verify(graph, path)
