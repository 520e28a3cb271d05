"""Graph rewrites that keep the result and suit ONNX Runtime's blocked CPU convolutions.

Those kernels exist for 2-D convolutions only, and each operator between two of them that does not
know the blocked layout costs two copies of the tensor.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from affetto_spec.stages import Axis, Stage

LAYOUT = "layout/"
"""Starts the name of a node that only steers the layout, and gives back its input."""
ELEMENTWISE = {"Add", "Sub", "Mul", "Div", "Relu", "LeakyRelu", "Tanh", "Sigmoid"}


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for attribute in (a for node in graph.node for a in node.attribute if a.HasField("g")):
        yield from graphs_in(attribute.g)


class _Editor:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph = gs.import_onnx(model)
        self._names = (f"tuned_{index}" for index in itertools.count())

    def constant(self, values: Any) -> gs.Constant:
        return gs.Constant(next(self._names), np.ascontiguousarray(values))

    def add(
        self, op: str, *inputs: Any, into: gs.Variable = None, name: str = "", **attributes: Any
    ) -> gs.Tensor:
        """Append a node, whose inputs may be plain lists or arrays; return its output."""
        tensors = [x if isinstance(x, gs.Tensor) else self.constant(x) for x in inputs]
        output = gs.Variable(next(self._names)) if into is None else into
        self.graph.nodes.append(
            gs.Node(op, name + next(self._names), attributes, tensors, [output])
        )
        return output

    def nodes(self) -> list[gs.Node]:
        return list(self.graph.cleanup().toposort().nodes)


def _detach(node: gs.Node) -> gs.Variable:
    (output,) = node.outputs
    node.outputs.clear()
    return output


def _polyphase(editor: _Editor) -> None:
    """A transposed convolution is one plain convolution for each output phase, interleaved."""
    for node in editor.nodes():
        if node.op != "ConvTranspose":
            continue
        x, weight, bias = node.inputs
        (rate,), (inputs, outputs, kernel) = node.attrs["strides"], weight.shape
        if kernel % rate:
            continue
        taps = kernel // rate
        phases = weight.values.reshape(inputs, outputs, taps, rate)[:, :, ::-1]
        weights = phases.transpose(1, 3, 0, 2).reshape(outputs * rate, inputs, taps)
        y = editor.add(
            "Conv", x, weights, bias.values.repeat(rate), name=node.name, pads=[taps - 1] * 2
        )
        y = editor.add(
            "Transpose", editor.add("Reshape", y, [0, outputs, rate, -1]), perm=[0, 1, 3, 2]
        )
        y = editor.add("Reshape", y, [0, outputs, -1])
        start, end = node.attrs["pads"]
        editor.add("Slice", y, [start], [-end or np.iinfo(np.int64).max], [2], into=_detach(node))


def _lift(editor: _Editor) -> None:
    """Run convolutions, and the elementwise work after them, on `(batch, channels, 1, steps)`."""
    lifted: dict[str, gs.Tensor] = {}
    computed: set[str] = set()

    def lift(x: gs.Tensor) -> gs.Tensor:
        if x.shape is not None and not len(x.shape):
            return x
        if x.name not in lifted:
            fixed = isinstance(x, gs.Constant)
            lifted[x.name] = (
                editor.constant(x.values[..., None, :])
                if fixed
                else editor.add("Unsqueeze", x, [-2])
            )
        return lifted[x.name]

    for node in editor.nodes():
        if node.op == "Conv" and len(node.inputs[1].shape) == 3:
            start, end = node.attrs.get("pads", (0, 0))
            y = editor.add(
                "Conv",
                *map(lift, node.inputs[:2]),
                *node.inputs[2:],
                name=node.name,
                pads=[0, start, 0, end],
                group=node.attrs.get("group", 1),
                **{key: [1, *node.attrs.get(key, [1])] for key in ("dilations", "strides")},
            )
        elif node.op in ELEMENTWISE and any(x.name in computed for x in node.inputs):
            y = editor.add(node.op, *map(lift, node.inputs), **node.attrs)
        else:
            continue
        output = _detach(node)
        lifted[output.name] = y
        computed.add(output.name)
        editor.add("Squeeze", y, [-2], into=output)


def _keep_blocked(editor: _Editor) -> None:
    """Hold residual blocks in the blocked layout, which LeakyRelu and a plain tensor would end.

    A depthwise convolution by 1 changes nothing, but ONNX Runtime fuses the activation into it,
    and then has no reason to leave that layout.
    """

    def through_ones(x: gs.Tensor, channels: int) -> gs.Tensor:
        return editor.add(
            "Conv", x, np.ones((channels, 1, 1), np.float32), name=LAYOUT, group=channels
        )

    for node in editor.nodes():
        if node.op != "LeakyRelu" or (conv := node.o()).op != "Conv":
            continue
        (x,), channels = node.inputs, conv.inputs[1].shape[1]
        if sums := [reader for reader in x.outputs if reader.op == "Add"]:
            if node.i().op != "Add":  # The block starts here.
                plain, x = x, through_ones(x, channels)
                for reader in sums:
                    reader.inputs = [x if given is plain else given for given in reader.inputs]
            node.inputs[0] = through_ones(x, channels)


def without_layout_nodes(model: onnx.ModelProto) -> onnx.ModelProto:
    """Changes `model` for TensorRT, to which they would only be work."""
    for node in (node for node in model.graph.node if node.name.startswith(LAYOUT)):
        node.op_type = "Identity"
        del node.input[1:], node.attribute[:]
    return model


def _fold_taps(editor: _Editor) -> None:
    """A convolution to one channel costs as much as one to a block of 8, so its taps fill those."""
    for node in editor.nodes():
        if node.op != "Conv":
            continue
        x, weight, *bias = node.inputs
        if isinstance(weight, gs.Constant) and weight.shape[0] == 1:
            taps = weight.values.transpose(3, 1, 2, 0)
            diagonal = np.eye(len(taps), dtype=np.float32)[None, :, None]
            each = editor.add("Conv", x, taps, name=node.name)
            editor.add("Conv", each, diagonal, *bias, into=_detach(node), **node.attrs)


def _name_axes(editor: _Editor, stage: Stage) -> None:
    """Give equal axes one name, which TensorRT then knows to be equal."""
    graph = editor.graph
    for port, tensor in zip(
        stage.graph_inputs + stage.graph_outputs, graph.inputs + graph.outputs, strict=True
    ):
        tensor.shape = ["batch", *(_axis_name(d) if isinstance(d, Axis) else d for d in port.dims)]


def _axis_name(axis: Axis) -> str:
    return "free" if axis.up_to else f"length_x{axis.scale}_plus{axis.offset}"


def tune(model: onnx.ModelProto, stage: Stage) -> onnx.ModelProto:
    functions = list(model.functions)
    del model.functions[:]  # GraphSurgeon cannot sort a graph that has both these and loops.
    editor = _Editor(model)
    _polyphase(editor)
    _keep_blocked(editor)
    _lift(editor)
    _fold_taps(editor)
    _name_axes(editor, stage)
    tuned: onnx.ModelProto = gs.export_onnx(editor.graph.cleanup().toposort())
    del tuned.graph.value_info[:]
    tuned.functions.extend(functions)
    return tuned
