"""Measuring the range of each chosen layer's tensors, on a stage's real inputs."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import onnx_graphsurgeon as gs
import onnxruntime

from affetto_export.int8 import Layers
from affetto_export.int8.layers import Range, chosen, rounded_tensors
from affetto_export.surgery import Editor
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.errors import AffettoError
from affetto_spec.stages import Stage

BALANCE = {"input": 0.6, "output": 1.0}
"""The power to which a channel's size becomes its share. What an input gains, its weights lose."""
SMALLEST_SHARE = 1e-3
CLIPPED_SHARE = 0.65


class Call(NamedTuple):
    inputs: Arrays
    continues: bool = False
    """It takes the state that the call before it left."""


def calibrate(
    editor: Editor, stage: Stage, layers: Layers, calls: Sequence[Call]
) -> dict[str, list[Range]]:
    """Return the ranges of the layers by their names. This uses up the `editor`."""
    nodes = list(chosen(editor, "|".join(layers)))
    if not (nodes and calls):
        raise AffettoError(f"{stage.name} has {len(nodes)} int8 layers and {len(calls)} calls")
    wanted = [(node.name, *item) for node in nodes for item in rounded_tensors(node).items()]
    extremes = [x for node in nodes for x in _extremes(editor, node)]
    editor.graph.outputs += extremes
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(editor.model().SerializeToString(), options)
    zeros = {f"{port.name}_IN": np.zeros(port.shape(1, 1), np.float32) for port in stage.states}
    state, seen = zeros, []
    for inputs, continues in calls:
        made = session.run(None, inputs | (state if continues else zeros))
        state = dict(zip(zeros, made[len(stage.outputs) :], strict=False))
        seen.append(made[-len(extremes) :])
    columns, ranges = map(np.array, zip(*seen, strict=True)), dict[str, list[Range]]()
    shared = f"{layers.balanced}|{layers.clipped}|{layers.by_frame}"
    for name, role, _ in wanted:
        by_frame = bool(re.search(layers.by_frame, name))
        balance = BALANCE[role] if re.search(shared, name) else 0
        kept = CLIPPED_SHARE if re.search(layers.clipped, name) else 1
        lows, highs = next(columns).min(axis=0), next(columns).max(axis=0)
        ranges.setdefault(name, []).append(
            span(kept * lows, kept * highs, balance)._replace(by_frame=by_frame)
        )
    return ranges


def _extremes(editor: Editor, node: gs.Node) -> Iterator[gs.Variable]:
    """Yield each channel's lowest and highest value, for each of the layer's rounded tensors."""
    for x in rounded_tensors(node).values():
        rows = (
            editor.add("Reshape", x, [-1, len(node.inputs[1].values), 1])
            if node.op == "MatMul"
            else x
        )
        for op in ("ReduceMin", "ReduceMax"):
            extreme = editor.add(op, rows, [0, 2], keepdims=0)
            extreme.dtype = np.float32
            yield extreme


def span(lows: Samples, highs: Samples, balance: float) -> Range:
    if not balance:
        return Range(_short(lows.min()), _short(highs.max()))
    # The channels share one level for 0, so put it where it leaves them the finest steps.
    zeros = np.linspace(0.02, 0.98, 49)[:, None]
    widths = np.maximum(highs / (1 - zeros), -lows / zeros)
    widths = np.maximum(widths, widths.max(axis=1, keepdims=True) * SMALLEST_SHARE + 1e-12)
    best = widths[np.log(widths).mean(axis=1).argmin()]
    shares = tuple(_short(share, 2) for share in (best / best.max()) ** balance)
    return Range(_short((lows / shares).min()), _short((highs / shares).max()), shares)


def _short(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")
