"""What an emotion adds to the spectral envelope of each frame."""

import numpy as np
import torch
from torch import Tensor, nn

from affetto_models.shared.fastspeech.config import Sizes
from affetto_spec.shared.mel import BANDS

KNOTS = 18


class EmotionColour(nn.Module):
    """It leaves neutral speech untouched, and is too smooth to blur a harmonic."""

    curves: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.deepest_cut = sizes.deepest_cut
        self.sound = nn.Linear(sizes.width + 1, sizes.colour_width)
        self.emotion = nn.Linear(sizes.emotion_width, sizes.colour_width, bias=False)
        self.out = nn.Linear(sizes.colour_width, KNOTS, bias=False)
        nn.init.zeros_(self.out.weight)
        knots = np.linspace(0, BANDS - 1, KNOTS)
        curves = np.exp(-0.5 * ((np.arange(BANDS) - knots[:, None]) / (0.7 * knots[1])) ** 2)
        self.register_buffer("curves", torch.tensor(curves / curves.sum(0)).float(), False)

    def forward(self, x: Tensor, envelope: Tensor, emotion: Tensor) -> Tensor:
        """Go from the decoder's last state and its own `envelope`, to `(batch, frames, bands)`."""
        level = envelope.mean(dim=2, keepdim=True)
        sound = self.sound(torch.cat([x, 4 * level], dim=2).detach()).sigmoid()
        knots: Tensor = self.out(sound * self.emotion(emotion))
        if cut := self.deepest_cut:
            knots = knots.maximum(cut * (knots.clamp(max=0) / cut).tanh())
        return knots @ self.curves
