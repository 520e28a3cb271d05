"""The speaker, emotion and condition encoders. Tensors are `(batch, tokens, width)`."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from affetto_kernels.operator import gated_cross_attention
from affetto_kernels.reference import HEAD_WIDTH
from affetto_models.pipelines.diff_emotion_vc.config import DiffEmotionConfig
from affetto_models.shared.fastspeech.blocks import Stack
from affetto_models.shared.fastspeech.config import StackConfig
from affetto_spec.pipelines.diff_emotion_vc import STEPS_PER_UNIT, WINDOW_UNITS
from affetto_spec.shared import speaker

SPEAKER_CHANNELS, SPEAKER_KERNEL = 4, 9
FEATURE_DROPOUT = 0.3


class SpeakerEncoder(nn.Module):
    """This makes Z_spk. Each path gives a token, and so does their sum: one key would ignore every
    query.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.time = nn.Sequential(
            nn.Linear(speaker.WIDTH, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.frequency = nn.Sequential(
            nn.Conv1d(1, SPEAKER_CHANNELS, SPEAKER_KERNEL, SPEAKER_CHANNELS, SPEAKER_KERNEL // 2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(speaker.WIDTH, width),
        )
        self.residual = nn.Linear(speaker.WIDTH, width)

    def forward(self, embedding: Tensor) -> Tensor:
        x = embedding * speaker.WIDTH**0.5
        time, frequency, residual = self.time(x), self.frequency(x[:, None]), self.residual(x)
        return torch.stack([time + frequency + residual, time, frequency, residual], dim=1)


def pool(features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return each unit's mean, and the utterance's mean and spread `(batch, 1, 2 * width)`."""
    steps = features.unflatten(1, (-1, STEPS_PER_UNIT))
    units, share = steps.mean(dim=2), mask / mask.sum(dim=1, keepdim=True).clamp(min=1)
    mean = (units * share).sum(dim=1, keepdim=True)
    variance = ((steps - mean[:, None]).square().mean(dim=2) * share).sum(dim=1, keepdim=True)
    return units, torch.cat([mean, (variance + 1e-4).sqrt() - 0.7], dim=2) * 3


class EmotionEncoder(nn.Module):
    """This is the dual-granularity encoder: token 0 is the utterance's, and the rest 80 ms each."""

    def __init__(self, config: DiffEmotionConfig) -> None:
        super().__init__()
        sizes, width = config.sizes, config.sizes.width
        self.dropout = nn.Dropout(FEATURE_DROPOUT)
        self.frame_in = nn.Linear(config.hub.width, width)
        self.utterance_in = nn.Linear(2 * config.hub.width, width)
        self.memory = nn.Parameter(torch.randn(sizes.memory_slots, width))
        layers = StackConfig(
            filters=width,
            kernel=1,
            dilations=(1,) * sizes.emotion_layers,
            attention_reach=sizes.memory_slots + WINDOW_UNITS[-1],
        )
        self.transformer = Stack(width, width // HEAD_WIDTH, layers)
        self.out = nn.Linear(width, width)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """Return Z_emo `(batch, 1 + units, width)`, under a `(batch, units, 1)` mask."""
        units, utterance = pool(features, mask)
        memory = normalize(self.memory, dim=1)  # Eq. 2
        x = torch.cat(  # Eq. 1
            [
                memory.expand(features.shape[0], -1, -1),
                self.utterance_in(self.dropout(utterance)),
                self.frame_in(self.dropout(units)),
            ],
            dim=1,
        )
        x = self.transformer(x, pad(mask, (0, 0, len(memory) + 1, 0), value=1))[:, len(memory) :]
        weights = (x @ memory.T * x.shape[2] ** -0.5).softmax(dim=2)  # Eq. 3
        z: Tensor = self.out(x + weights @ memory)  # Eq. 4
        return z


class GatedCrossAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.gate = nn.Linear(2 * width, width)

    def forward(self, x: Tensor, memory: Tensor, lengths: Tensor) -> Tensor:
        q, k, v = self.query(x), self.key(memory), self.value(memory)
        return gated_cross_attention(q, k, v, x, self.gate.weight, self.gate.bias, lengths)


class ConditionEncoder(nn.Module):
    """The emotion attends to the speaker, and then the content to the emotion."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.emotion_speaker = GatedCrossAttention(width)
        self.content_emotion = GatedCrossAttention(width)

    def forward(self, content: Tensor, emotion: Tensor, lengths: Tensor, voice: Tensor) -> Tensor:
        """Return Z_final, as long as the content. Each row has `lengths` tokens of emotion."""
        styled = self.emotion_speaker(emotion, voice, torch.full_like(lengths, voice.shape[1]))
        fused: Tensor = self.content_emotion(content, styled, lengths)
        return fused
