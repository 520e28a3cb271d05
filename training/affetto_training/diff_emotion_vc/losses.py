"""The losses that keep content, speaker and emotion apart (Eq. 5, 6 and 9), and the melody's."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

TEMPERATURE = 0.2
LEAST_SPREAD, SHAPE_WEIGHT = 0.03, 0.3


def orthogonality(content: Tensor, emotion: Tensor, voice: Tensor) -> Tensor:
    """Eq. 6, on each row's mean `(batch, width)`. Centred and at unit length, so that the loss
    measures correlation, and cannot be met by shrinking."""
    c, e, s = (
        normalize(x.float() - x.float().mean(dim=0), dim=1) for x in (content, emotion, voice)
    )
    norms: Tensor = torch.linalg.matrix_norm(c.T @ e) + torch.linalg.matrix_norm(e.T @ s)
    return norms / len(e)


def contrast(z: Tensor, labels: Tensor) -> Tensor:
    """Eq. 9, over the rows of unit vectors `z` that share their label with another."""
    others = ~torch.eye(len(z), dtype=torch.bool, device=z.device)
    similarity, positive = (z @ z.T / TEMPERATURE).exp(), (labels[:, None] == labels) & others
    shares = (similarity * positive).sum(dim=1) / (similarity * others).sum(dim=1)
    paired = positive.any(dim=1)
    return -shares[paired].log().sum() / paired.sum().clamp(min=1)


def melody_error(made: Tensor, wanted: Tensor, voiced: Tensor) -> Tensor:
    """Compare contours `(batch, frames)` by their range and their shape, for each row.

    No two takes have quite one melody, so a plain distance would teach a flat one.
    """
    share = voiced / voiced.sum(dim=1, keepdim=True).clamp(min=1)
    pair = torch.stack([made, wanted])
    pair = pair - (pair * share).sum(dim=2, keepdim=True)
    spreads = ((pair.square() * share).sum(dim=2) + LEAST_SPREAD**2).sqrt()
    correlation = (pair[0] * pair[1] * share).sum(dim=1) / spreads.prod(dim=0)
    return (spreads[0] / spreads[1]).log().square() + SHAPE_WEIGHT * (1 - correlation)


class Heads(nn.Module):
    def __init__(self, width: int, speakers: int, emotions: int) -> None:
        super().__init__()
        self.speaker, self.emotion = nn.Linear(width, speakers), nn.Linear(width, emotions)
        self.contrast = nn.Linear(width, width // 4)

    def forward(
        self, voice: Tensor, speakers: Tensor, emotion: Tensor, emotions: Tensor
    ) -> dict[str, Tensor]:
        """Return the losses on the utterance tokens of Z_spk and Z_emo, and their labels."""
        logits = self.emotion(emotion).float()
        return {
            "speaker": cross_entropy(self.speaker(voice).float(), speakers),
            "emotion": cross_entropy(logits, emotions, label_smoothing=0.1),
            "contrast": contrast(normalize(self.contrast(emotion).float(), dim=1), emotions),
        }
