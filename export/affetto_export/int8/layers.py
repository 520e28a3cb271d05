"""Rewriting matrix products and convolutions as ONNX Runtime's integer operators.

Weights have a step for each output. All that lies between two layers stays in fp32.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx_graphsurgeon as gs
from numpy.typing import NDArray
from onnx import TensorProto

from affetto_export.surgery import END, Editor, detach, gelu_of, phases_of, slice_ends
from affetto_spec.arrays import Samples

DOMAIN = "com.microsoft"
CHANNELS_LAST = [0, 2, 1]


class Range(NamedTuple):
    """The values of a tensor that its 256 levels span."""

    low: float
    high: float
    shares: tuple[float, ...] = ()
    """If given, each channel is first divided by its share, so that small ones fill the levels."""
    by_frame: bool = False
    """Each frame is scaled by its own peak, in place of `low` and `high`."""

    @property
    def levels(self) -> tuple[np.float32, np.uint8]:
        """Return the step, and the level that stands for 0."""
        low, high = min(self.low, 0), max(self.high, 1e-6)
        return np.float32((high - low) / 255), np.uint8(round(255 * low / (low - high)))

    @property
    def factors(self) -> Samples:
        return np.array(self.shares or [1], np.float32)


def chosen(editor: Editor, pattern: str) -> Iterator[gs.Node]:
    """Yield the layers outside loops whose names match, and whose weights are fixed."""
    for node in editor.nodes():
        rank = {"MatMul": 2, "Conv": 3, "ConvTranspose": 3}.get(node.op)
        if rank and re.search(pattern, node.name):
            weight = node.inputs[1]
            if isinstance(weight, gs.Constant) and len(weight.shape) == rank:
                yield node


def rounded_tensors(node: gs.Node) -> dict[str, gs.Variable]:
    """A convolution's kernel rounds its output too, where a matrix product's gives fp32."""
    has_taps = node.op != "MatMul" and node.inputs[1].shape[2] > 1
    return {"input": node.inputs[0]} | ({"output": node.outputs[0]} if has_taps else {})


def narrowed(weights: Samples) -> tuple[NDArray[np.int8], Samples]:
    """Round `(..., inputs, outputs)`, and return each output's step too.

    Without VNNI, a CPU adds the products of each two neighbouring inputs in 16 bits, and saturates
    past 255 * 128. The steps are chosen so that no pair can, and so every CPU gives the same sums.
    """
    rows = weights.reshape(-1, weights.shape[-1])
    pairs = (rows[:-1] + rows[1:])[:: 2 - weights.shape[-2] % 2]
    peaks = np.maximum(np.abs(rows).max(axis=0), np.abs(pairs).max(axis=0, initial=1e-12))
    steps = (peaks / 127).astype(np.float32)
    return np.rint(weights / steps).astype(np.int8), steps


class _Rewriter:
    def __init__(self, editor: Editor) -> None:
        self._add = editor.add
        self._made: dict[tuple[str, Range | None], gs.Tensor] = {}

    def linear(self, node: gs.Node, span: Range) -> None:
        (x, weight), last = node.inputs, node
        offsets = np.zeros(weight.shape[1], np.float32)
        if len(readers := node.outputs[0].outputs) == 1 and readers[0].op == "Add":
            bias = readers[0].inputs[1]
            if isinstance(bias, gs.Constant) and bias.values.shape == offsets.shape:
                offsets, last = bias.values, readers[0]
        self._product(node, x, span, weight.values, offsets, into=detach(last))

    def conv(self, node: gs.Node, span: Range, out: Range | None = None) -> None:
        x, weights, *bias = node.inputs[0], *(given.values for given in node.inputs[1:])
        channels = weights.shape[node.op == "ConvTranspose"]
        offsets = bias[0] if bias else np.zeros(channels, np.float32)
        if (x.name, None) not in self._made:
            self._made[x.name, None] = self._add("Transpose", x, perm=CHANNELS_LAST)
        x = self._made[x.name, None]
        if span.by_frame:
            y, out = self._by_frame(node, x, span, weights), None
            y = self._add("Add", y, offsets) if bias else y
        elif not out:
            y = self._product(node, x, span, weights[..., 0].T, offsets)
        elif node.op == "Conv":
            y = self._taps(node, x, span, out, weights[None], offsets, **node.attrs)
        else:
            phases = phases_of(weights, *node.attrs["strides"]).swapaxes(0, 1)
            y = self._taps(node, x, span, out, phases, offsets, pads=[phases.shape[3] - 1] * 2)
            y = self._add("Reshape", y, [0, -1, channels])
            y = self._add("Slice", y, *slice_ends(node), [1])
        if out:
            y = self._add("DequantizeLinear", y, *out.levels)
            y = self._add("Mul", y, out.factors) if out.shares else y
        if gelu := gelu_of(node.outputs[0]):  # It would not be fused across a transpose.
            y, node = self._add("Gelu", y, domain=DOMAIN), gelu[1]
        # ONNX Runtime cancels these transposes between layers, and so keeps the channels last.
        self._add("Transpose", y, perm=CHANNELS_LAST, into=detach(node))

    def _product(
        self, node: gs.Node, x: gs.Tensor, span: Range, weights: Samples, bias: Samples, **to: Any
    ) -> gs.Tensor:
        (whole, steps), (step, zero) = narrowed(weights * span.factors[:, None]), span.levels
        operands = self._round(x, span), whole, step, steps, zero, gs.Variable.empty(), bias
        return self._add("MatMulIntegerToFloat", *operands, name=node.name, domain=DOMAIN, **to)

    def _taps(
        self,
        node: gs.Node,
        x: gs.Tensor,
        span: Range,
        out: Range,
        weights: Samples,
        bias: Samples,
        **how: Any,
    ) -> gs.Tensor:
        """`weights` are `(phases, outputs, inputs, taps)`."""
        groups = how.get("group", 1) if span.shares else 1
        factors = span.factors.reshape(groups, -1, 1).repeat(weights.shape[1] // groups, axis=0)
        scaled = weights * factors / out.factors[:, None, None]
        whole, steps = narrowed(np.concatenate(scaled).T)
        offsets = np.tile(bias / out.factors, len(weights)) / (steps * span.levels[0])
        return self._add(
            "QLinearConv",
            self._round(x, span),
            *span.levels,
            *(whole.T, steps, np.zeros(len(steps), np.int8)),
            *out.levels,
            np.rint(offsets).clip(-(2**30), 2**30).astype(np.int32),
            name=node.name,
            domain=DOMAIN,
            channels_last=1,
            **how,
        )

    def _by_frame(self, node: gs.Node, x: gs.Tensor, span: Range, weights: Samples) -> gs.Tensor:
        """Do an unpadded convolution as a product, where each row has a step of its own."""
        add, taps, channels = self._add, weights.shape[2], weights.shape[1]

        def rows(whole: gs.Tensor, tap: int) -> gs.Tensor:
            stop = tap + 1 - taps or END
            return add("Slice", whole, [tap], [stop], [1], node.attrs["strides"])

        x = add("Mul", x, 1 / span.factors)
        peaks = add("Max", add("ReduceMax", x, [2]), add("Neg", add("ReduceMin", x, [2])))
        peaks = add("Max", *(rows(peaks, tap) for tap in range(taps)), np.float32(1e-12))
        steps = add("Reshape", add("Div", peaks, np.float32(127)), [-1])
        middle = add("Expand", np.uint8(128), add("Shape", steps))
        parts = (add("Reshape", rows(x, tap), [-1, channels]) for tap in range(taps))
        joined = add(
            "Concat", *(add("QuantizeLinear", p, steps, middle, axis=0) for p in parts), axis=1
        )
        whole, sizes = narrowed(np.concatenate((weights * span.factors[:, None]).T))
        operands = joined, whole, np.float32(1 / 127), sizes, np.uint8(128)
        y = add("MatMulIntegerToFloat", *operands, name=node.name, domain=DOMAIN)
        shape = add("Concat", add("Shape", peaks, end=2), [len(weights)], axis=0)
        return add("Mul", add("Reshape", y, shape), peaks)

    def _round(self, x: gs.Tensor, span: Range) -> gs.Tensor:
        if (x.name, span) not in self._made:
            self._made[x.name, span] = self._round_early(x, span)
        return self._made[x.name, span]

    def _round_early(self, x: gs.Tensor, span: Range) -> gs.Tensor:
        """Rounding stands in for a ReLU, and goes before shifted copies, which are then bytes."""
        source = _source(x)
        if source.op == "Relu" and span.low >= 0:
            return self._round(source.inputs[0], span)
        if span.shares:
            x = self._add("Mul", x, 1 / span.factors)
        elif source.op == "Concat" and {_source(p).op for p in source.inputs} == {"Slice"}:
            slices = [_source(part).inputs for part in source.inputs]
            if len({whole.name for whole, *_ in slices}) == 1:
                parts = (self._add("Slice", self._round(x, span), *ends) for x, *ends in slices)
                return self._add("Concat", *parts, **source.attrs)
        return self._add("QuantizeLinear", x, *span.levels)


def _source(x: gs.Tensor) -> gs.Node:
    return x.inputs[0] if x.inputs else gs.Node("")


def _steady_logarithms(editor: Editor) -> None:
    """ONNX Runtime takes logarithms four at a time, and those left over by another formula.

    A frame's last bit would so depend on its window, and rounding can make a whole step of that.
    """
    for node in editor.nodes():
        width = node.op == "Log" and (node.inputs[0].shape or [None])[-1]
        if node.op == "Log" and not (isinstance(width, int) and width % 4 == 0):
            wide = editor.add("Cast", node.inputs[0], to=TensorProto.DOUBLE)
            editor.add("Cast", editor.add("Log", wide), to=TensorProto.FLOAT, into=detach(node))


def quantise(editor: Editor, ranges: Mapping[str, list[Any]]) -> None:
    """Rewrite the layers that `ranges` names, given a range for each of their `rounded_tensors`."""
    _steady_logarithms(editor)
    rewriter = _Rewriter(editor)
    for node in editor.nodes():
        if node.name in ranges:
            spans = (Range(a, b, tuple(shares), *rest) for a, b, shares, *rest in ranges[node.name])
            (rewriter.linear if node.op == "MatMul" else rewriter.conv)(node, *spans)
