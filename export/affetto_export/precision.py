"""Mixed precision, written into the graph, since TensorRT takes every type from there.

Only learnt linear layers and convolutions, and the gated attention, run in fp16. Everything between
them stays in fp32: normalisation, softmax, phase, recurrent state and the residual stream.
"""

import ast
import re
from collections.abc import Collection, Iterator

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from affetto_export.surgery import graphs_in
from affetto_kernels.names import OPERATOR

MARK = "fp16_safe/"
"""Starts the name of each node that may run in fp16, so that an exported file says so itself."""
FLOAT_INPUTS = {"MatMul": 2, "Gemm": 3, "Conv": 3, "ConvTranspose": 3, OPERATOR: 6}
LEARNT = re.compile(r"Linear|Conv|Depthwise|GatedCrossAttention")


def mark(model: onnx.ModelProto, exact: Collection[str]) -> None:
    """Name each node after its module, in place of the exporter's notes, and mark those that may
    be narrowed. `exact` modules are left in fp32.
    """
    for number, node in enumerate(n for graph in graphs_in(model.graph) for n in graph.node):
        notes = {entry.key: entry.value for entry in node.metadata_props}
        # The last entry is the operator itself.
        module = f",{notes.get('pkg.torch.onnx.class_hierarchy', '')}".split(",")[-2]
        path = notes.get("pkg.torch.onnx.name_scopes", "")
        del node.metadata_props[:]
        scopes = ast.literal_eval(path or "[]")[-2:-1]
        node.name = f"{''.join(scopes)}/{number}" if node.op_type in FLOAT_INPUTS else ""
        learnt = LEARNT.search(module.rpartition(".")[2])
        if node.op_type in FLOAT_INPUTS and learnt and not any(name in path for name in exact):
            node.name = MARK + node.name


def mixed(model: onnx.ModelProto) -> onnx.ModelProto:
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graphs = list(graphs_in(result.graph))
    weights = {tensor.name: tensor for graph in graphs for tensor in graph.initializer}
    for graph in reversed(graphs):
        nodes = [new for node in graph.node for new in _in_fp16(node, weights, graph)]
        del graph.node[:]
        graph.node.extend(nodes)
    graphs = list(graphs_in(result.graph))
    used = {name for graph in graphs for node in graph.node for name in node.input}
    for graph in graphs:
        for tensor in [tensor for tensor in graph.initializer if tensor.name not in used]:
            graph.initializer.remove(tensor)
    return result


def _in_fp16(
    node: onnx.NodeProto, weights: dict[str, TensorProto], graph: onnx.GraphProto
) -> Iterator[onnx.NodeProto]:
    if not node.name.startswith(MARK):
        yield node
        return
    wide = node.output[0]
    for index, name in enumerate(node.input[: FLOAT_INPUTS[node.op_type]]):
        narrow = node.input[index] = f"{wide}/fp16_input_{index}"
        if name in weights:
            values = numpy_helper.to_array(weights[name]).astype(np.float16)
            graph.initializer.append(numpy_helper.from_array(values, narrow))
        else:
            yield helper.make_node("Cast", [name], [narrow], to=TensorProto.FLOAT16)
    node.output[0] = f"{wide}/fp16"
    yield node
    yield helper.make_node("Cast", [node.output[0]], [wide], to=TensorProto.FLOAT)
