"""State for layers that run chunk by chunk. Tensors are `(batch, frames, width)`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch._higher_order_ops.scan import scan

Carry = tuple[Tensor, ...]


class Memory:
    """Holds what one chunk leaves to the next, under the name of the layer that needs it.

    The caller owns the state: it gives the `state` that the last chunk kept, and takes `kept`.
    With no `model`, as in training, every layer starts from zeros and nothing is kept.
    """

    def __init__(
        self, model: nn.Module | None = None, state: Mapping[str, Tensor] | None = None
    ) -> None:
        self._names = {layer: name for name, layer in model.named_modules()} if model else None
        self._state = state
        self.kept: dict[str, Tensor] = {}

    def of(self, layer: nn.Module, part: str = "past") -> "Slot":
        """Return one part of a layer's state, with a name such as `encoder.gru:past`."""
        if self._names is None:
            return Slot(part, None, {})
        return Slot(f"{self._names[layer]}:{part}", self._state, self.kept)


@dataclass(frozen=True)
class Slot:
    """This is one named tensor of a `Memory`."""

    name: str
    state: Mapping[str, Tensor] | None
    kept: dict[str, Tensor]

    def recall(self, like: Tensor, *shape: int) -> Tensor:
        if self.state is None:
            return like.new_zeros(like.shape[0], *shape)
        return self.state[self.name]

    def keep(self, tensor: Tensor) -> None:
        if self.name in self.kept:
            raise KeyError(f"two layers keep their state as {self.name}")
        self.kept[self.name] = tensor

    def extend(self, x: Tensor, frames: int) -> Tensor:
        """Return `x` after the `frames` that came before it."""
        wide = torch.cat([self.recall(x, frames, x.shape[2]), x], dim=1)
        self.keep(wide[:, -frames:])
        return wide

    def extend_channels(self, x: Tensor, steps: int) -> Tensor:
        """Do as `extend` does, for `(batch, channels, steps)`."""
        wide = torch.cat([self.recall(x, x.shape[1], steps), x], dim=2)
        self.keep(wide[..., -steps:])
        return wide

    def delay(self, x: Tensor, frames: int) -> Tensor:
        return self.extend(x, frames)[:, :-frames] if frames else x

    def taps(self, x: Tensor, count: int, dilation: int = 1) -> Tensor:
        """Return each frame after its `count - 1` predecessors, along the last axis."""
        span = (count - 1) * dilation
        wide = self.extend(x, span)
        return torch.cat(
            [wide[:, at : at - span or None] for at in range(0, span + 1, dilation)], 2
        )


class Depthwise(nn.Conv2d):
    """This is a causal depthwise convolution. In two dimensions, channels can stay last."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__(width, width, (1, kernel), groups=width)
        self.history = kernel - 1

    def run(self, x: Tensor, memory: Memory) -> Tensor:
        wide = memory.of(self).extend(x, self.history)
        return self.forward(wide[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]


class Gru(nn.GRU):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    def run(self, x: Tensor, memory: Memory) -> Tensor:
        x, slot = x.float(), memory.of(self)
        state = slot.recall(x, self.hidden_size)[None]
        if torch.compiler.is_exporting():
            out = self._as_onnx_node(x, state)
        else:
            with torch.autocast(x.device.type, enabled=False):
                out = self.forward(x, state.contiguous())[0]
        slot.keep(out[:, -1])
        return out

    def _as_onnx_node(self, x: Tensor, state: Tensor) -> Tensor:
        """The exporter's own GRU is fixed to the length of its example."""
        w, r, *biases = (
            torch.cat([update, reset, new])[None]
            for reset, update, new in (parameter.chunk(3) for parameter in self.parameters())
        )
        out = torch.onnx.ops.symbolic(
            "GRU",
            (x.transpose(0, 1), w, r, torch.cat(biases, dim=1), None, state),
            {"hidden_size": self.hidden_size, "linear_before_reset": 1},
            dtype=x.dtype,
            shape=(x.shape[1], 1, x.shape[0], self.hidden_size),
        )
        return out[:, 0].transpose(0, 1)


def frame_by_frame(
    step: Callable[[Carry, Tensor], tuple[Carry, Tensor]], carry: Carry, x: Tensor
) -> tuple[Carry, Tensor]:
    """Loop over the frames of `x`, which becomes one Scan node when exported."""
    if torch.compiler.is_exporting():
        carry, out = scan(step, tuple(c.clone() for c in carry), x.transpose(0, 1))
        return carry, out.transpose(0, 1)
    outputs = []
    for frame in x.unbind(1):
        carry, out = step(carry, frame)
        outputs.append(out)
    return carry, torch.stack(outputs, dim=1)
