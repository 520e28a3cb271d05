"""The emotion encoder, which hears a reference through the first layers of Whisper."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from affetto_models.pipelines.diemo_tts.config import ListenerConfig
from affetto_models.published import whisper_tensors
from affetto_models.shared.attention import MASKED_SCORE
from affetto_spec.shared.whisper import BANDS

POSITIONS = 1500
FEATURE_DROPOUT = 0.3


def pooled(x: Tensor, mask: Tensor) -> Tensor:
    """Return the mean and spread of `(batch, steps, width)` under `(batch, steps, 1)`."""
    share = mask / mask.sum(dim=1, keepdim=True).clamp(min=1)
    mean = (x * share).sum(dim=1, keepdim=True)
    spread = (((x - mean).square() * share).sum(dim=1) + 1e-4).sqrt()
    return torch.cat([mean[:, 0], spread], dim=1)


class _Layer(nn.Module):
    """Its parts have the names that the published weights use."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.self_attn = nn.ModuleDict(
            {f"{name}_proj": nn.Linear(width, width, name != "k") for name in (*"qkv", "out")}
        )
        self.self_attn_layer_norm, self.final_layer_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        normed = self.self_attn_layer_norm(x)
        query, key, value = (
            self.self_attn[f"{name}_proj"](normed).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for name in "qkv"
        )
        weights = (query * key.shape[-1] ** -0.5 @ key.mT + bias).softmax(dim=-1)
        x = x + self.self_attn["out_proj"]((weights @ value).transpose(1, 2).flatten(2))
        out: Tensor = x + self.fc2(gelu(self.fc1(self.final_layer_norm(x))))
        return out


class WhisperFeatures(nn.Module):
    def __init__(self, config: ListenerConfig) -> None:
        super().__init__()
        self._config, width = config, config.width
        self.conv1 = nn.Conv1d(BANDS, width, 3, padding=1)
        self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(POSITIONS, width)
        self.layers = nn.ModuleList(_Layer(width, config.heads) for _ in range(config.layers))
        self.requires_grad_(False)

    def published(self) -> dict[str, Tensor]:
        tensors = whisper_tensors(self._config.hub)
        return {name: torch.tensor(tensors[name]) for name in self.state_dict()}

    def forward(self, mel: Tensor, mask: Tensor) -> Tensor:
        """Turn Whisper's mel `(batch, frames, bands)` under `(batch, frames, 1)` into
        `(batch, 2 * width)`.
        """
        x = gelu(self.conv2(gelu(self.conv1((mel * mask).mT)) * mask.mT)).mT
        steps = torch.arange(x.shape[1], device=x.device)
        x, heard = x + self.embed_positions(steps), mask.index_select(1, 2 * steps)
        for layer in self.layers:
            x = layer(x, (1 - heard.mT[:, None]) * MASKED_SCORE)
        return pooled(x.float(), heard)


class Student(nn.Module):
    """The part of the encoder that is trained."""

    centre: Tensor
    scale: Tensor

    def __init__(self, config: ListenerConfig, emotions: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(2 * config.width))
        self.register_buffer("scale", torch.ones(2 * config.width))
        self.dropout = nn.Dropout(FEATURE_DROPOUT)
        self.embed = nn.Linear(2 * config.width, config.head_width)
        self.kinds = nn.Linear(config.head_width, emotions)
        self.strengths = nn.Linear(config.head_width, emotions)

    def forward(self, features: Tensor) -> Tensor:
        """Return e of Eq. 2, before it is normalised."""
        e: Tensor = self.embed(self.dropout((features - self.centre) / self.scale))
        return e


class Listener(nn.Module):
    def __init__(self, config: ListenerConfig, emotions: int) -> None:
        super().__init__()
        self.config = config
        self.whisper, self.student = WhisperFeatures(config), Student(config, emotions)

    def forward(self, mel: Tensor, mask: Tensor) -> Tensor:
        """Return how much of each named emotion a reference has, as `(batch, emotions)`."""
        e = self.student(self.whisper(mel, mask))
        shares = (self.student.kinds(e) * self.config.sharpness).softmax(dim=1)
        weights: Tensor = shares * (1 + self.student.strengths(e)).clamp(*self.config.strengths)
        return weights
