"""Graphs that return at once, to measure how much the rest of the server could feed a GPU."""

import math
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from affetto_export.repository import VERSION, stages_in
from affetto_spec.stages import Axis, Port, Stage

FILLS = {"LOG_F0": math.log(150.0)}
FRAMES_PER_TOKEN = {"dets_encoder": 2.0, "emoq_tts_encoder": 3.0, "diemo_tts_encoder": 3.0}
"""This is a little under the real ones, so that a sentence gives no more audio than it really has.
"""


def empty_stages(repository: Path) -> None:
    """Replace each graph with one of the same signature that computes nothing."""
    for stage in stages_in(repository):
        path = repository / stage.name / VERSION / "model.onnx"
        real = onnx.load(path)
        graph = gs.import_onnx(real)
        _empty(graph, stage)
        empty = gs.export_onnx(graph, ir_version=real.ir_version)
        empty.metadata_props.extend(real.metadata_props)
        path.unlink()  # It may be a link into the cache.
        onnx.save(empty, path)


def _empty(graph: gs.Graph, stage: Stage) -> None:
    graph.nodes, graph.functions = [], []
    inputs = {tensor.name: tensor for tensor in graph.inputs}
    for tensor in (*graph.inputs, *graph.outputs):
        tensor.inputs.clear()
        tensor.outputs.clear()

    def node(op: str, *operands: object, into: gs.Variable | str = "", **attrs: int) -> gs.Tensor:
        return graph.layer(op=op, inputs=list(operands), outputs=[into or op], attrs=attrs)[0]

    def size(port: Port, dim: int | Axis) -> object:
        if isinstance(dim, int):
            return [dim]
        index, axis = next((i, d) for i, d in enumerate(port.dims, 1) if isinstance(d, Axis))
        given = node("Shape", inputs[port.name], start=index, end=index + 1)
        length = node("Div", node("Sub", given, [axis.offset]), [axis.scale])
        return node("Add", node("Mul", length, [dim.scale]), [dim.offset])

    batch = node("Shape", graph.inputs[0], end=1)
    for port, output in zip(stage.graph_outputs, graph.outputs, strict=True):
        if port.name == "SPANS":
            node("Mul", inputs["TOKEN_MASK"], [FRAMES_PER_TOKEN[stage.name]], into=output)
        else:
            shape = node("Concat", batch, *(size(stage.inputs[0], d) for d in port.dims), axis=0)
            node("Expand", np.array(FILLS.get(port.name, 0.0), np.float32), shape, into=output)
