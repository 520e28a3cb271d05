"""Feed-forward Transformer blocks on `(batch, steps, width)`, under a `(batch, steps, 1)` mask."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from affetto_models.shared.attention import MASKED_SCORE, RelativeAttention, neighbours
from affetto_models.shared.fastspeech.config import StackConfig

RELATIVE_WINDOW = 4
Conditioner = Callable[[], nn.Module]
"""Makes a module that takes `(x, speaker, emotion)` and returns what to add to x."""


class LocalAttention(nn.Module):
    """A bounded reach lets a window of frames equal the whole, and long text match short."""

    def __init__(self, width: int, heads: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.norm = nn.LayerNorm(width)
        self.attention = RelativeAttention(width, heads, RELATIVE_WINDOW)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        position = torch.arange(x.shape[1], device=x.device)
        seen = ((position[:, None] - position).abs() <= self.reach) * mask.mT[:, None]
        bias = (1 - seen) * MASKED_SCORE
        out: Tensor = self.attention(self.norm(x), bias, *neighbours(x, RELATIVE_WINDOW))
        return out


class ConvFeedForward(nn.Module):
    """The convolution is a matrix product over shifted copies, which keeps channels last."""

    def __init__(self, width: int, filters: int, kernel: int, dilation: int) -> None:
        super().__init__()
        self.reach, self.dilation = dilation * (kernel // 2), dilation
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(kernel * width, filters)
        self.contract = nn.Linear(filters, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        wide = pad(self.norm(x) * mask, (0, 0, self.reach, self.reach))
        span = 2 * self.reach
        taps = [wide[:, at : at - span or None] for at in range(0, span + 1, self.dilation)]
        out: Tensor = self.contract(self.expand(torch.cat(taps, dim=-1)).relu())
        return out


class Block(nn.Module):
    def __init__(
        self, width: int, heads: int, config: StackConfig, dilation: int, style: nn.Module | None
    ) -> None:
        super().__init__()
        reach = config.attention_reach
        self.attention = LocalAttention(width, heads, reach) if reach else None
        self.style = style
        self.feed_forward = ConvFeedForward(width, config.filters, config.kernel, dilation)

    def forward(self, x: Tensor, mask: Tensor, *styles: Tensor) -> Tensor:
        if self.attention:
            x = x + self.attention(x, mask)
        if self.style:
            x = x + self.style(x, *styles)
        out: Tensor = x + self.feed_forward(x, mask)
        return out


class Stack(nn.Module):
    """Every other block takes a conditioner, if one is given."""

    def __init__(
        self, width: int, heads: int, config: StackConfig, conditioner: Conditioner | None = None
    ) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            Block(width, heads, config, d, conditioner() if conditioner and i % 2 == 0 else None)
            for i, d in enumerate(config.dilations)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor, *styles: Tensor) -> Tensor:
        mask = mask.to(x.dtype)
        for block in self.blocks:
            x = block(x, mask, *styles)
        out: Tensor = self.norm(x)
        return out
