"""The operator as an ONNX function: what runs wherever the plugin is not loaded."""

import onnx

from affetto_kernels.names import DOMAIN, OPERATOR
from affetto_kernels.reference import HEAD_WIDTH

# The scores go through the softmax in fp32, whatever the inputs' type.
_TEXT = f"""
<domain: "{DOMAIN}", opset_import: ["" : 18]>
{OPERATOR} (query, key, value, other, gate_weight, gate_bias, key_lengths) => (out) {{
    heads = Constant <value = int64[4] {{0, 0, -1, {HEAD_WIDTH}}}> ()
    query_heads = Reshape (query, heads)
    key_heads = Reshape (key, heads)
    value_heads = Reshape (value, heads)
    q = Transpose <perm = [0, 2, 1, 3]> (query_heads)
    k = Transpose <perm = [0, 2, 3, 1]> (key_heads)
    v = Transpose <perm = [0, 2, 1, 3]> (value_heads)
    scale_fp32 = Constant <value = float {{{HEAD_WIDTH**-0.5}}}> ()
    scale = CastLike (scale_fp32, q)
    scaled = Mul (q, scale)
    products = MatMul (scaled, k)
    scores = Cast <to = 1> (products)

    zero = Constant <value = int64 {{0}}> ()
    one = Constant <value = int64 {{1}}> ()
    key_shape = Shape (key)
    keys = Gather (key_shape, one)
    positions = Range (zero, keys, one)
    rows = Constant <value = int64[4] {{-1, 1, 1, 1}}> ()
    wide_lengths = Cast <to = 7> (key_lengths)
    lengths = Reshape (wide_lengths, rows)
    seen = Less (positions, lengths)
    never = Constant <value = float {{-1e30}}> ()
    masked = Where (seen, scores, never)
    weights_fp32 = Softmax <axis = 3> (masked)
    weights = CastLike (weights_fp32, v)
    mixed = MatMul (weights, v)
    by_query = Transpose <perm = [0, 2, 1, 3]> (mixed)
    merged = Constant <value = int64[3] {{0, 0, -1}}> ()
    attended = Reshape (by_query, merged)

    both = Concat <axis = 2> (attended, other)
    columns = Transpose (gate_weight)
    projected = MatMul (both, columns)
    logits = Add (projected, gate_bias)
    gate = Sigmoid (logits)
    difference = Sub (attended, other)
    step = Mul (gate, difference)
    out = Add (other, step)
}}
"""


def attach(model: onnx.ModelProto) -> None:
    """Give the operator's nodes, if the model has any, their body."""
    if any(node.domain == DOMAIN for node in model.graph.node):
        model.functions.append(onnx.parser.parse_function(_TEXT))
