"""DiEmo-TTS as it is served: the student emotion encoder, and a dual-conditioning backbone."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from affetto_models.checkpoint import Storable
from affetto_models.pipelines.diemo_tts.config import DiemoConfig
from affetto_models.pipelines.diemo_tts.listener import Listener, pooled
from affetto_models.shared.fastspeech.backbone import Backbone
from affetto_models.shared.fastspeech.blocks import Stack
from affetto_models.shared.fastspeech.config import Sizes
from affetto_spec.shared.mel import BANDS

STYLE_TOKENS = 4
PUBLISHED = "emotion_encoder.whisper."
DYNAMIC_RANGE = 7.0
"""This much of the log mel is kept below a reference's level, about 60 dB."""


class DualConditioning(nn.Module):
    """This is one attention, with shared weights, over each kind of style; an MLP fuses the two."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.heads, inner = sizes.heads, sizes.width // 4
        # Several tokens for each style, since attention over one key would ignore the query.
        self.speaker_tokens = nn.Linear(sizes.width, STYLE_TOKENS * inner)
        self.emotion_tokens = nn.Linear(sizes.emotion_width, STYLE_TOKENS * inner)
        self.norm = nn.LayerNorm(sizes.width)
        self.query = nn.Linear(sizes.width, inner)
        self.key_value = nn.Linear(inner, 2 * inner)
        self.mix, self.out = nn.Linear(2 * inner, sizes.width), nn.Linear(sizes.width, sizes.width)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor, speaker: Tensor, emotion: Tensor) -> Tensor:
        """Both styles are `(batch, 1, their width)`."""
        query = self._split(self.query(self.norm(x)))
        attended = []
        for tokens in (self.speaker_tokens(speaker), self.emotion_tokens(emotion)):
            pair = self.key_value(tokens[:, 0].unflatten(1, (STYLE_TOKENS, -1)))
            key, value = map(self._split, pair.chunk(2, dim=-1))
            weights = (query @ key.mT * key.shape[-1] ** -0.5).softmax(dim=-1)
            attended.append((weights @ value).transpose(1, 2).flatten(2))
        out: Tensor = self.out(self.mix(torch.cat(attended, dim=-1)).relu())
        return out

    def _split(self, x: Tensor) -> Tensor:
        return torch.unflatten(x, 2, (self.heads, -1)).transpose(1, 2)


class MelEncoder(nn.Module):
    """The emotion encoder of a checkpoint that has no listener."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.reference_width
        self.pre = nn.Linear(BANDS, width)
        self.stack = Stack(width, sizes.heads, sizes.reference)
        self.pooled = nn.Linear(2 * width, 2 * width)
        self.out = nn.Linear(2 * width, sizes.emotion_width)

    def forward(self, mel: Tensor, mask: Tensor) -> Tensor:
        """Turn a log mel `(batch, frames, bands)` under `(batch, frames, 1)` into a unit vector.

        The recording's gain makes no difference: it tells of the microphone, not the speaker.
        """
        share = mask / mask.sum(dim=1, keepdim=True).clamp(min=1)
        level = (mel.exp() * share).sum(dim=1, keepdim=True).mean(dim=2, keepdim=True)
        relative = (mel - (level + 1e-9).log()).clamp(min=-DYNAMIC_RANGE)
        x = self.stack(self.pre(relative / 2 + 1), mask).float()
        embedding = self.out(self.pooled(pooled(x, mask)).relu())
        return nn.functional.normalize(embedding.float(), dim=1)


class DiemoTts(Storable[DiemoConfig]):
    name, config_type = "diemo_tts", DiemoConfig
    emotion_prototypes: Tensor

    def __init__(self, config: DiemoConfig) -> None:
        super().__init__(config)
        sizes, emotions = config.sizes, len(config.inventory.emotions)
        self.emotion_encoder = (
            Listener(config.listener, emotions) if config.listener else MelEncoder(sizes)
        )
        self.backbone = Backbone(config, lambda: DualConditioning(sizes))
        # The embedding of each named emotion, at its usual strength.
        self.register_buffer("emotion_prototypes", torch.zeros(emotions, sizes.emotion_width))

    def stored_state(self) -> Mapping[str, Tensor]:
        return {name: x for name, x in self.state_dict().items() if not name.startswith(PUBLISHED)}

    def inherited_state(self) -> dict[str, Tensor]:
        if not isinstance(self.emotion_encoder, Listener):
            return {}
        return {PUBLISHED + name: x for name, x in self.emotion_encoder.whisper.published().items()}

    def embed(self, mel: Tensor, mask: Tensor) -> Tensor:
        """Return E_emo of a reference, from the mel that this checkpoint's encoder takes."""
        heard: Tensor = self.emotion_encoder(mel, mask)
        return heard @ self.emotion_prototypes if self.config.listener else heard

    def condition(self, embedding: Tensor) -> Tensor:
        """E_emo `(batch, emotion_width)` as the backbone takes it."""
        return (embedding - self.emotion_prototypes[0])[:, None]
