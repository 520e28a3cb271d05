"""Emotion feature extraction, which training alone uses."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from affetto_models.shared.fastspeech.backbone import SYMBOLS
from affetto_models.shared.fastspeech.blocks import Stack
from affetto_models.shared.fastspeech.config import BackboneConfig
from affetto_spec.shared.mel import BANDS

REVERSAL = 0.1


def reverse_gradient(x: Tensor, scale: float) -> Tensor:
    """This is the identity going forward, and times `-scale` going back."""
    return x.detach() - scale * (x - x.detach())


class Auxiliary(NamedTuple):
    emotion_logits: Tensor
    phoneme_logits: Tensor
    pitch: Tensor
    energy: Tensor


class ReferenceEncoder(nn.Module):
    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        sizes, width = config.sizes, config.sizes.emotion_width
        self.pre = nn.Linear(BANDS + 1, sizes.reference_width)
        self.stack = Stack(sizes.reference_width, sizes.heads, sizes.reference)
        self.out = nn.Linear(sizes.reference_width, width)
        self.emotion_classifier = nn.Linear(width, len(config.inventory.emotions))
        self.phoneme_classifier = nn.Sequential(
            nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, SYMBOLS)
        )
        self.pitch_and_energy = nn.Linear(width, 2)

    def forward(self, mel: Tensor, pitch: Tensor, owners: Tensor) -> Tensor:
        """H_E `(batch, tokens, emotion_width)`: frames averaged within each token's boundaries.

        `mel` and `pitch` `(batch, frames)` are relative to the speaker's neutral mean; `owners`
        `(batch, tokens, frames)` is 1 where a frame belongs to a token.
        """
        x = self.pre(torch.cat([mel / 2, pitch[..., None]], dim=-1))
        frames: Tensor = self.out(self.stack(x, owners.sum(dim=1)[..., None])).tanh()
        return (owners @ frames).float() / owners.sum(dim=2, keepdim=True).clamp(min=1)

    def auxiliary(self, embeddings: Tensor) -> Auxiliary:
        pitch, energy = self.pitch_and_energy(embeddings).float().unbind(-1)
        phonemes = self.phoneme_classifier(reverse_gradient(embeddings, REVERSAL))
        return Auxiliary(
            self.emotion_classifier(embeddings).float(), phonemes.float(), pitch, energy
        )
