"""The text encoder: a Transformer that gives each token a Gaussian prior."""

from torch import Tensor, nn

from affetto_models.pipelines.dets.config import EncoderConfig
from affetto_models.shared.attention import MASKED_SCORE, RelativeAttention, neighbours
from affetto_models.shared.layers import same_conv


class EncoderLayer(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.attention = RelativeAttention(config.width, config.heads, config.window)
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
        x = self.embedding(ids) * self.scale
        near, inside = neighbours(x, self.window)
        for layer in self.layers:
            x = layer(x, mask, near, inside)
        mean, log_std = self.prior(x).chunk(2, dim=-1)
        return x.transpose(1, 2) * mask, mean, log_std
