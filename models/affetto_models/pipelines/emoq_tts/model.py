"""EmoQ-TTS as it is served: the backbone and the emotion renderer."""

import torch
from torch import Tensor, nn

from affetto_models.checkpoint import Storable
from affetto_models.shared.fastspeech.backbone import Backbone
from affetto_models.shared.fastspeech.blocks import Stack
from affetto_models.shared.fastspeech.config import BackboneConfig


class EmoqConfig(BackboneConfig):
    levels: int = 16
    """N_I, the number of intensity pseudo-labels."""


def quantise(intensity: Tensor, levels: int) -> Tensor:
    return (intensity * levels).long().clamp(0, levels - 1)


class EmotionRenderer(nn.Module):
    """This holds the intensity predictor, the quantiser and the intensity embedding table."""

    table: Tensor

    def __init__(self, config: EmoqConfig) -> None:
        super().__init__()
        sizes, emotions = config.sizes, len(config.inventory.emotions)
        self.levels = config.levels
        self.emotions = nn.Embedding(emotions, sizes.width)
        self.stack = Stack(sizes.width, sizes.heads, sizes.predictor)
        self.out = nn.Linear(sizes.width, 1)
        # Eq. 4: filled with means of the reference encoder's embeddings, and not trained.
        self.register_buffer("table", torch.zeros(emotions, config.levels, sizes.emotion_width))

    def predict(self, text: Tensor, mask: Tensor, emotion: Tensor) -> Tensor:
        """Return intensities `(batch, tokens)`, from 0 to 1, for `emotion` `(batch,)`."""
        x = self.stack(text + self.emotions(emotion)[:, None].to(text.dtype), mask)
        intensity: Tensor = self.out(x)[..., 0].float().sigmoid()
        return intensity

    def forward(self, emotion: Tensor, intensity: Tensor) -> Tensor:
        rows = emotion[:, None] * self.levels + quantise(intensity, self.levels)
        return nn.functional.embedding(rows, self.table.flatten(0, 1))


class EmoqTts(Storable[EmoqConfig]):
    name, config_type = "emoq_tts", EmoqConfig

    def __init__(self, config: EmoqConfig) -> None:
        super().__init__(config)
        self.backbone = Backbone(config)
        self.emotion_renderer = EmotionRenderer(config)
