"""Self-attention with windowed relative positions (Shaw et al., 2018)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

# Far enough below any score to vanish in a softmax, and still finite in fp16.
MASKED_SCORE = -1e4


class RelativeAttention(nn.Module):
    def __init__(self, width: int, heads: int, window: int) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.head_width = width // heads
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        shape = (2 * window + 1, self.head_width)
        self.relative_keys = nn.Parameter(torch.randn(shape) / self.head_width**0.5)
        self.relative_values = nn.Parameter(torch.randn(shape) / self.head_width**0.5)

    def forward(self, x: Tensor, key_bias: Tensor, near: Tensor, inside: Tensor) -> Tensor:
        """`x` is `(batch, tokens, width)`; `near` and `inside` come from `neighbours`."""
        batch, tokens, width = x.shape
        qkv = self.qkv(x).view(batch, tokens, 3, self.heads, self.head_width)
        q, k, v = qkv.permute(2, 0, 3, 1, 4).unbind()
        q = q * self.head_width**-0.5
        # Rows one longer than the matrix is wide put the band on its diagonal, with no scatter.
        band = pad(q @ self.relative_keys.T * inside, (0, tokens - 2 * self.window)).flatten(2)
        band = band[..., self.window : self.window + tokens * tokens]
        scores = q @ k.transpose(2, 3) + band.view(batch, self.heads, tokens, tokens)
        weights = torch.softmax(scores + key_bias, dim=-1)
        near_weights = weights.gather(3, near.expand(batch, self.heads, -1, -1)) * inside
        mixed = weights @ v + near_weights @ self.relative_values
        out: Tensor = self.out(mixed.transpose(1, 2).reshape(batch, tokens, width))
        return out


def neighbours(x: Tensor, window: int) -> tuple[Tensor, Tensor]:
    """Return `(tokens, offsets)`: the index of each token's neighbours, and 1 where they exist."""
    tokens = x.shape[1]
    offsets = torch.arange(-window, window + 1, device=x.device)
    wanted = torch.arange(tokens, device=x.device)[:, None] + offsets
    inside = (wanted >= 0) & (wanted < tokens)
    return torch.where(inside, wanted, 0), inside.to(x.dtype)
