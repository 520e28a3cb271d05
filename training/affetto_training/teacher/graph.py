"""The layers of Kokoro's published ONNX graph, as PyTorch functions of its weights."""

from pathlib import Path

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

EPSILON = 1e-5


class Graph:
    """A layer is named by its node. Convolutions take `(batch, channels, steps)`."""

    def __init__(self, path: Path, device: torch.device) -> None:
        graph = onnx.load(path).graph
        self.weights = {t.name: torch.tensor(to_array(t), device=device) for t in graph.initializer}
        self._inputs = {
            node.name: [self.weights[name] for name in node.input if name in self.weights]
            for node in graph.node
        }
        self._attributes = {
            node.name: {a.name: list(a.ints) or [a.i] for a in node.attribute}
            for node in graph.node
        }
        self._lstms = {n.name: self._lstm(n.name) for n in graph.node if n.op_type == "LSTM"}

    def linear(self, node: str, x: Tensor) -> Tensor:
        return x @ self._inputs[f"{node}/MatMul"][0] + self._inputs[f"{node}/Add"][0]

    def layer_norm(self, node: str, x: Tensor, epsilon: float = EPSILON) -> Tensor:
        gain, bias = self._inputs[f"{node}/LayerNormalization"]
        return functional.layer_norm(x, gain.shape, gain, bias, epsilon)

    def conv(self, node: str, x: Tensor) -> Tensor:
        (weight, *bias), given = self._inputs[f"{node}/Conv"], self._attributes[f"{node}/Conv"]
        shape = given["strides"], given["pads"][0], given["dilations"]
        return functional.conv1d(x, weight, bias[0] if bias else None, *shape)

    def widen(self, node: str, x: Tensor) -> Tensor:
        """Apply a transposed convolution, which multiplies the length by exactly its stride."""
        node = f"{node}/ConvTranspose"
        (weight, bias), given = self._inputs[node], self._attributes[node]
        (stride,), margin = given["strides"], given["pads"][0]
        extra = stride + 2 * margin - weight.shape[2]
        return functional.conv_transpose1d(x, weight, bias, stride, margin, extra, *given["group"])

    def lstm(self, node: str, x: Tensor, lengths: Tensor) -> Tensor:
        """Run both ways over `(batch, steps, width)`. `lengths` is on the CPU."""
        packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        out = self._lstms[f"{node}/LSTM"](packed)[0]
        return pad_packed_sequence(out, batch_first=True, total_length=x.shape[1])[0]

    def modulation(self, name: str, style: Tensor) -> tuple[Tensor, Tensor]:
        """Return the gain and the bias `(batch, channels)` that a style gives a normalisation."""
        with torch.autocast(style.device.type, enabled=False):
            weight, bias = (self.weights[f"{name}.fc.{kind}"] for kind in ("weight", "bias"))
            gain, bias = functional.linear(style, weight, bias).chunk(2, dim=1)
        return 1 + gain, bias

    def adain(self, name: str, x: Tensor, style: Tensor, mask: Tensor) -> Tensor:
        """Normalise each row over its own steps alone, so that a batch changes nothing."""
        x, steps = x * mask, mask.sum(dim=2, dtype=torch.float32)
        mean = x.sum(dim=2, dtype=torch.float32) / steps
        power = torch.linalg.vector_norm(x, dim=2, dtype=torch.float32).square() / steps
        gain, bias = self.modulation(name, style)
        gain = gain * ((power - mean.square()).clamp(min=0) + EPSILON).rsqrt()
        gain, bias = (y[..., None].to(x.dtype) for y in (gain, bias - mean * gain))
        return torch.addcmul(bias * mask, x, gain)

    def residual(
        self, node: str, name: str, x: Tensor, style: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Apply one of StyleTTS 2's residual blocks, and return the mask at its output's rate."""
        y = functional.leaky_relu(self.adain(f"{name}.norm1", x, style, mask), 0.2)
        if f"{node}/pool/ConvTranspose" in self._inputs:
            x, mask = (z.repeat_interleave(2, dim=2) for z in (x, mask))
            y = self.widen(f"{node}/pool", y) * mask
        y = self.adain(f"{name}.norm2", self.conv(f"{node}/conv1", y), style, mask)
        y = self.conv(f"{node}/conv2", functional.leaky_relu(y, 0.2))
        if f"{node}/conv1x1/Conv" in self._inputs:
            x = self.conv(f"{node}/conv1x1", x)
        return (x + y) * 0.5**0.5, mask

    def _lstm(self, node: str) -> nn.LSTM:
        inward, recurrent, biases = self._inputs[node][:3]
        lstm = nn.LSTM(inward.shape[2], recurrent.shape[2], bidirectional=True)
        for way, suffix in enumerate(("l0", "l0_reverse")):
            parts = inward[way], recurrent[way], *biases[way].chunk(2)
            for kind, part in zip(
                ("weight_ih", "weight_hh", "bias_ih", "bias_hh"), parts, strict=True
            ):
                enter, leave, forget, cell = part.chunk(4)
                getattr(lstm, f"{kind}_{suffix}").data = torch.cat([enter, forget, cell, leave])
        return lstm.to(inward.device).requires_grad_(False)
