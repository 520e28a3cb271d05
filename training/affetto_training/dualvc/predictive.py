"""Hybrid predictive coding (Eq. 2), which training alone uses."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, l1_loss

STEPS, WIDTH = 6, 48


class GNet(nn.Module):
    """Sums up Z so far, and from that guesses each of its next `STEPS` frames."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.summary = nn.LSTM(width, WIDTH, batch_first=True)
        self.guess = nn.Linear(WIDTH, STEPS * width)

    def forward(self, z: Tensor) -> Tensor:
        guesses: Tensor = self.guess(self.summary(z[:, :-STEPS])[0]).unflatten(2, (STEPS, -1))
        return guesses


class HybridPredictiveCoding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.contrastive, self.autoregressive = GNet(width), GNet(width)

    def forward(self, z: Tensor) -> dict[str, Tensor]:
        """CPC's negatives are the same utterance's other frames, so the speaker is no clue."""
        frames = torch.arange(z.shape[1], device=z.device)
        ahead = frames[:-STEPS, None] + frames[1 : STEPS + 1]
        scores = self.contrastive(z).flatten(1, 2) @ z.mT / z.shape[2] ** 0.5
        return {
            "cpc": cross_entropy(scores.flatten(0, 1), ahead.flatten().repeat(len(z))),
            "apc": l1_loss(self.autoregressive(z), z[:, ahead].detach()),
        }
