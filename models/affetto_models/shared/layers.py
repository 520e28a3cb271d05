"""Small layers that several models share."""

from torch import Tensor, nn
from torch.nn.functional import pad

from affetto_models.shared.streaming import Memory


def same_conv(
    inputs: int, outputs: int, kernel: int, dilation: int = 1, groups: int = 1
) -> nn.Conv1d:
    """Return a centred convolution that keeps the length."""
    padding = dilation * (kernel - 1) // 2
    return nn.Conv1d(inputs, outputs, kernel, padding=padding, dilation=dilation, groups=groups)


class CausalConv(nn.Conv1d):
    """Keeps the length, and sees no step after its own."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, dilation=dilation)
        self.history = dilation * (kernel - 1)

    def forward(self, x: Tensor, memory: Memory | None = None) -> Tensor:
        if memory is None:
            return super().forward(pad(x, (self.history, 0)))
        return super().forward(memory.of(self).extend_channels(x, self.history))


def crop(x: Tensor, steps: int) -> Tensor:
    """Drop `steps` from both ends of the last axis."""
    return x[..., steps:-steps] if steps else x
