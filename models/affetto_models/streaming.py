"""State for layers that run chunk by chunk. Tensors are `(batch, frames, width)`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch._higher_order_ops.scan import scan

Carry = tuple[Tensor, ...]


class Memory:
    """What one chunk leaves to the next, as one `(batch, n)` tensor that the caller owns.

    Layers read and write their parts in the order in which they run. With no state, as at the
    start of a stream, every part is zero.
    """

    def __init__(self, state: Tensor | None = None) -> None:
        self._state, self._read = state, 0
        self._kept: list[Tensor] = []

    def recall(self, like: Tensor, size: int) -> Tensor:
        if self._state is None:
            return like.new_zeros(like.shape[0], size)
        self._read += size
        return self._state[:, self._read - size : self._read]

    def keep(self, part: Tensor) -> None:
        self._kept.append(part)

    def extend(self, x: Tensor, frames: int) -> Tensor:
        """`x` after the `frames` that came before it."""
        past = self.recall(x, frames * x.shape[2]).unflatten(1, (frames, x.shape[2]))
        wide = torch.cat([past, x], dim=1)
        self.keep(wide[:, -frames:])
        return wide

    def extend_channels(self, x: Tensor, steps: int) -> Tensor:
        """As `extend`, for `(batch, channels, steps)`."""
        past = self.recall(x, x.shape[1] * steps).unflatten(1, (x.shape[1], steps))
        wide = torch.cat([past, x], dim=2)
        self.keep(wide[..., -steps:])
        return wide

    def delay(self, x: Tensor, frames: int) -> Tensor:
        return self.extend(x, frames)[:, :-frames] if frames else x

    def taps(self, x: Tensor, count: int, dilation: int = 1) -> Tensor:
        """Each frame after its `count - 1` predecessors, along the last axis."""
        span = (count - 1) * dilation
        wide = self.extend(x, span)
        return torch.cat(
            [wide[:, at : at - span or None] for at in range(0, span + 1, dilation)], 2
        )

    def state(self) -> Tensor:
        return torch.cat([part.flatten(1) for part in self._kept], dim=1)


class Depthwise(nn.Conv2d):
    """A causal depthwise convolution. In two dimensions, channels can stay last."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__(width, width, (1, kernel), groups=width)
        self.history = kernel - 1

    def over(self, wide: Tensor) -> Tensor:
        """Of `history + frames` frames, the last `frames`."""
        return self.forward(wide[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]


class Gru(nn.GRU):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    def run(self, x: Tensor, memory: Memory) -> Tensor:
        x = x.float()
        state = memory.recall(x, self.hidden_size)[None]
        if torch.compiler.is_exporting():
            out = self._as_onnx_node(x, state)
        else:
            with torch.autocast(x.device.type, enabled=False):
                out = self.forward(x, state.contiguous())[0]
        memory.keep(out[:, -1])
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
    """A loop over the frames of `x`, which becomes one Scan node when exported."""
    if torch.compiler.is_exporting():
        carry, out = scan(step, tuple(c.clone() for c in carry), x.transpose(0, 1))
        return carry, out.transpose(0, 1)
    outputs = []
    for frame in x.unbind(1):
        carry, out = step(carry, frame)
        outputs.append(out)
    return carry, torch.stack(outputs, dim=1)
