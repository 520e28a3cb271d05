"""Graph rewrites that keep the result and suit ONNX Runtime's blocked CPU convolutions.

Those kernels exist for 2-D convolutions only, and each operator between two of them that does not
know the blocked layout costs two copies of the tensor.
"""

import itertools
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from affetto_spec.arrays import Samples
from affetto_spec.stages import Axis, Stage

LAYOUT = "layout/"
"""Starts the name of a node that only steers the layout, and gives back its input."""
ELEMENTWISE = {"Add", "Sub", "Mul", "Div", "Relu", "LeakyRelu", "Tanh", "Sigmoid", "Erf"}
END = np.iinfo(np.int64).max
GELU = ["Div", "Erf", "Add", "Mul", "Mul"]


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for attribute in (a for node in graph.node for a in node.attribute if a.HasField("g")):
        yield from graphs_in(attribute.g)


class Editor:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._functions = list(model.functions)
        del model.functions[:]  # GraphSurgeon cannot sort a graph that has both these and loops.
        self.graph = gs.import_onnx(model)
        self._names = (f"tuned_{index}" for index in itertools.count())

    def constant(self, values: Any) -> gs.Constant:
        return gs.Constant(next(self._names), np.array(values, order="C"))

    def add(
        self,
        op: str,
        *inputs: Any,
        into: gs.Variable = None,
        name: str = "",
        domain: str | None = None,
        **attributes: Any,
    ) -> gs.Tensor:
        """Append a node, whose inputs may be plain lists or arrays; return its output."""
        tensors = [x if isinstance(x, gs.Tensor) else self.constant(x) for x in inputs]
        output = gs.Variable(next(self._names)) if into is None else into
        self.graph.nodes.append(
            gs.Node(op, name + next(self._names), attributes, tensors, [output], domain)
        )
        return output

    def nodes(self) -> list[gs.Node]:
        return list(self.graph.cleanup().toposort().nodes)

    def model(self) -> onnx.ModelProto:
        domains = {node.domain for node in self.nodes() if node.domain}
        model: onnx.ModelProto = gs.export_onnx(self.graph)
        del model.graph.value_info[:]
        model.functions.extend(self._functions)
        for domain in domains - {opset.domain for opset in model.opset_import}:
            model.opset_import.add(domain=domain, version=1)
        return model


def detach(node: gs.Node) -> gs.Variable:
    (output,) = node.outputs
    node.outputs.clear()
    return output


def phases_of(weights: Samples, rate: int) -> Samples:
    """Turn a transposed convolution's weights into `(outputs, rate, inputs, taps)`."""
    return weights.reshape(*weights.shape[:2], -1, rate)[:, :, ::-1].transpose(1, 3, 0, 2)


def slice_ends(transposed: gs.Node) -> tuple[list[int], list[int]]:
    start, end = transposed.attrs["pads"]
    return [start], [-end or END]


def _polyphase(editor: Editor) -> None:
    """A transposed convolution is one plain convolution for each output phase, interleaved."""
    for node in editor.nodes():
        if node.op != "ConvTranspose":
            continue
        x, weight, bias = node.inputs
        (rate,), (inputs, outputs, kernel) = node.attrs["strides"], weight.shape
        if kernel % rate:
            continue
        taps = kernel // rate
        weights = phases_of(weight.values, rate).reshape(outputs * rate, inputs, taps)
        y = editor.add(
            "Conv", x, weights, bias.values.repeat(rate), name=node.name, pads=[taps - 1] * 2
        )
        y = editor.add(
            "Transpose", editor.add("Reshape", y, [0, outputs, rate, -1]), perm=[0, 1, 3, 2]
        )
        y = editor.add("Reshape", y, [0, outputs, -1])
        editor.add("Slice", y, *slice_ends(node), [2], into=detach(node))


def gelu_of(x: gs.Tensor) -> tuple[gs.Node, gs.Node] | None:
    """If a GELU alone reads `x`, return its last sum and its last product."""
    first = next((node for node in x.outputs if node.op == "Div"), None)
    if first and len(x.outputs) == 2:
        chain = list(itertools.accumulate(GELU[1:], lambda at, _: _only_reader(at), initial=first))
        if [node.op for node in chain] == GELU:
            return chain[2], chain[-1]
    return None


def _fusable_gelus(editor: Editor) -> None:
    """ONNX Runtime makes a GELU one pass, not five, but only if its products are in this order."""
    for node in editor.nodes():
        if node.op == "Div" and (gelu := gelu_of(x := node.inputs[0])):
            gated = editor.add("Mul", x, gelu[0].outputs[0])
            editor.add("Mul", gated, np.float32(0.5), into=detach(gelu[1]))


def _lift(editor: Editor) -> None:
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
                dilations=[1, *node.attrs.get("dilations", [1])],
                strides=[1, *node.attrs.get("strides", [1])],
            )
        elif node.op in ELEMENTWISE and any(x.name in computed for x in node.inputs):
            y = editor.add(node.op, *map(lift, node.inputs), **node.attrs)
        else:
            continue
        output = detach(node)
        lifted[output.name] = y
        computed.add(output.name)
        editor.add("Squeeze", y, [-2], into=output)


def _keep_blocked(editor: Editor) -> None:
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


def _fold_means(editor: Editor) -> None:
    """The division that averages parallel blocks can be part of the next convolution's weights."""
    for node in editor.nodes():
        if node.op == "Div" and _only_reader(node).op == "LeakyRelu":
            (x, count), conv = node.inputs, _only_reader(node.o())
            fixed = isinstance(count, gs.Constant) and count.values.size == 1 and count.values > 0
            if fixed and conv.op == "Conv" and isinstance(conv.inputs[1], gs.Constant):
                conv.inputs[1] = editor.constant(conv.inputs[1].values / count.values)
                node.o().inputs[0] = x


def _only_reader(node: gs.Node) -> gs.Node:
    return node.o() if node.outputs and len(node.outputs[0].outputs) == 1 else gs.Node("")


def _fold_taps(editor: Editor) -> None:
    """A convolution to one channel costs as much as one to 16; a product by its taps does not."""
    for node in editor.nodes():
        if node.op != "Conv" or not isinstance(weight := node.inputs[1], gs.Constant):
            continue
        plain = all(set(node.attrs.get(key, [1])) == {1} for key in ("strides", "dilations"))
        if (
            plain
            and len(weight.shape) == 3
            and weight.shape[0] == 1
            and not any(node.attrs.get("pads", [0]))
        ):
            (x, _, *bias), taps = node.inputs, weight.shape[2]
            each = editor.add("MatMul", weight.values[0].T, x, name=node.name)
            ends = [([t, t], [t + 1, t + 1 - taps or END], [1, 2]) for t in range(taps)]
            terms = [*bias, *(editor.add("Slice", each, *end) for end in ends)]
            editor.add("Identity", reduce(partial(editor.add, "Add"), terms), into=detach(node))


def _name_axes(editor: Editor, stage: Stage) -> None:
    """Give equal axes one name, which TensorRT then knows to be equal."""
    graph = editor.graph
    for port, tensor in zip(
        stage.graph_inputs + stage.graph_outputs, graph.inputs + graph.outputs, strict=True
    ):
        tensor.shape = ["batch", *(_axis_name(d) if isinstance(d, Axis) else d for d in port.dims)]


def _axis_name(axis: Axis) -> str:
    return "free" if axis.up_to else f"length_x{axis.scale}_plus{axis.offset}"


def tune(editor: Editor, stage: Stage) -> onnx.ModelProto:
    _polyphase(editor)
    _fusable_gelus(editor)
    _fold_means(editor)
    _fold_taps(editor)
    _keep_blocked(editor)
    _lift(editor)
    _name_axes(editor, stage)
    return editor.model()
