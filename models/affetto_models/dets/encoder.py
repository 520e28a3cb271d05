"""The text encoder: a Transformer with windowed relative positions (Shaw et al., 2018)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from affetto_models.dets.config import EncoderConfig
from affetto_models.layers import same_conv

# Far enough below any score to vanish in a softmax, and still finite in fp16.
MASKED_SCORE = -1e4


class RelativeAttention(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads, self.window = config.heads, config.window
        self.head_width = config.width // config.heads
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.out = nn.Linear(config.width, config.width)
        shape = (2 * config.window + 1, self.head_width)
        self.relative_keys = nn.Parameter(torch.randn(shape) / self.head_width**0.5)
        self.relative_values = nn.Parameter(torch.randn(shape) / self.head_width**0.5)

    def forward(self, x: Tensor, key_bias: Tensor, near: Tensor, inside: Tensor) -> Tensor:
        """`near` `(tokens, offsets)` indexes each token's neighbours, where `inside` is 1."""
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


class EncoderLayer(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.attention = RelativeAttention(config)
        self.attention_norm = nn.LayerNorm(config.width)
        self.expand = same_conv(config.width, config.filters, config.kernel)
        self.contract = same_conv(config.filters, config.width, config.kernel)
        self.filter_norm = nn.LayerNorm(config.width)

    def forward(self, x: Tensor, mask: Tensor, near: Tensor, inside: Tensor) -> Tensor:
        key_bias = (1 - mask[:, None]) * MASKED_SCORE
        x = self.attention_norm(x + self.attention(x, key_bias, near, inside))
        y = self.contract(self.expand(x.transpose(1, 2) * mask).relu() * mask)
        out: Tensor = self.filter_norm(x + y.transpose(1, 2))
        return out


class TextEncoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.window, self.scale = config.window, config.width**0.5
        self.embedding = nn.Embedding(config.symbols, config.width)
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.layers))
        self.prior = nn.Linear(config.width, 2 * config.latent)

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Encode `(batch, tokens)` ids under a `(batch, 1, tokens)` mask; tokens > 2 * window.

        Returns the hidden state `(batch, width, tokens)`, and the prior's mean and log standard
        deviation, each `(batch, tokens, latent)`.
        """
        tokens = ids.shape[1]
        offsets = torch.arange(-self.window, self.window + 1, device=ids.device)
        wanted = torch.arange(tokens, device=ids.device)[:, None] + offsets
        inside = (wanted >= 0) & (wanted < tokens)
        near = torch.where(inside, wanted, 0)
        x = self.embedding(ids) * self.scale
        for layer in self.layers:
            x = layer(x, mask, near, inside.to(x.dtype))
        mean, log_std = self.prior(x).chunk(2, dim=-1)
        return x.transpose(1, 2) * mask, mean, log_std
