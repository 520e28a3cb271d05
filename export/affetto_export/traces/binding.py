"""From a trace and its weights to the graph that is served. None of this needs torch."""

import json
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from affetto_export.surgery import Editor, graphs_in, tune
from affetto_export.traces.sources import leading
from affetto_spec.arrays import Arrays
from affetto_spec.stages import LARGEST_SHAPES, Stage


def weights_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    return [tensor for tensor in model.graph.input if tensor.doc_string]


def tables_in(models: list[onnx.ModelProto]) -> set[str]:
    """Name the sources of which these traces only ever look up rows."""
    looked_up, others = set[str](), set[str]()
    for model in models:
        sources = {weight.name: weight.doc_string for weight in weights_of(model)}
        for node in (node for graph in graphs_in(model.graph) for node in graph.node):
            by_row = node.op_type == "Gather" and not any(a.i for a in node.attribute)
            for name in sources.keys() & node.input:
                (looked_up if by_row else others).add(sources[name])
    return looked_up - others


def bind(model: onnx.ModelProto, sources: Arrays) -> Editor:
    tables, weights = tables_in([model]), {}
    for weight in weights_of(model):
        source, shape = weight.doc_string, weight.type.tensor_type.shape.dim
        rows = () if source in tables else tuple(dim.dim_value for dim in shape)
        weights[weight.name] = leading(sources[source], rows)
        model.graph.input.remove(weight)
    _fold(model, weights)
    return Editor(model)


def finish(editor: Editor, stage: Stage) -> onnx.ModelProto:
    model = tune(editor, stage)
    largest = {port.name: port.shape(*stage.profile[-1]) for port in stage.graph_inputs}
    model.metadata_props.add(key=LARGEST_SHAPES, value=json.dumps(largest))
    return model


def _fold(model: onnx.ModelProto, weights: Arrays) -> None:
    """Work out, once, whatever follows from weights and constants alone, in loops too."""
    known = weights | {x.name: numpy_helper.to_array(x) for x in model.graph.initializer}
    fixed, folded, graphs = {"", *known}, [], list(graphs_in(model.graph))
    for graph in graphs:
        for node in list(graph.node):
            loops = any(attribute.HasField("g") for attribute in node.attribute)
            if fixed.issuperset(node.input) and not loops and not node.domain:
                fixed.update(node.output)
                folded.append(onnx.NodeProto.FromString(node.SerializeToString()))
                graph.node.remove(node)
    read = {name for graph in graphs for node in graph.node for name in node.input if name}
    if wanted := sorted(read & fixed - known.keys()):
        feed = {name: known[name] for node in folded for name in node.input if name in known}
        known |= zip(wanted, _evaluate(model, folded, feed, wanted), strict=True)
    del model.graph.initializer[:]
    model.graph.initializer.extend(
        numpy_helper.from_array(known[name], name) for name in sorted(read & fixed)
    )


def _evaluate(
    model: onnx.ModelProto, nodes: list[onnx.NodeProto], feed: Arrays, wanted: list[str]
) -> list[NDArray[Any]]:
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    outputs = list(map(helper.make_empty_tensor_value_info, wanted))
    constants = helper.make_model(
        helper.make_graph(nodes, "constants", inputs, outputs),
        ir_version=model.ir_version,
        opset_imports=model.opset_import,
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(constants.SerializeToString(), options)
    return list(session.run(wanted, feed))
