"""The DDPM mel decoder: a draft from the condition, and diffusion over what the draft misses."""

import torch
from torch import Tensor, nn

from affetto_models.pipelines.diff_emotion_vc.config import Sizes
from affetto_models.shared.fastspeech.blocks import Stack
from affetto_models.shared.harmonics import HarmonicRipple
from affetto_models.shared.streaming import Carry, frame_by_frame
from affetto_spec.shared.mel import BANDS

RESIDUAL_SCALE = 0.45
"""This is about the draft's error, so that x_0 has unit variance."""
TIME_FREQUENCIES = 8


class Drafter(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.ripple, self.pitch_in = HarmonicRipple(), nn.Linear(BANDS + 1, sizes.width)
        self.stack, self.out = (
            Stack(sizes.width, 1, sizes.decoder),
            nn.Linear(sizes.width, 2 * BANDS),
        )

    def forward(self, x: Tensor, f0_hz: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the denoiser's condition, and a log mel relative to the speaker's mean."""
        ripple, pitch = self.ripple.conditioning(f0_hz)
        x = self.stack(x + self.pitch_in(pitch), mask)
        with torch.autocast(x.device.type, enabled=False):
            envelope, depth = self.out(x.float()).chunk(2, dim=2)
        return x, 2 * envelope + (1 + depth) * ripple


class Denoiser(nn.Module):
    """This is the cosine schedule, as an angle: x_t = cos(angle) x_0 + sin(angle) noise."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.denoiser_width
        self.condition_in = nn.Linear(sizes.width + BANDS, width)
        self.noisy_in, self.time_in = nn.Linear(BANDS, width), nn.Linear(TIME_FREQUENCIES, width)
        self.stack, self.out = Stack(width, 1, sizes.denoiser), nn.Linear(width, BANDS)
        nn.init.zeros_(self.out.weight)

    def condition(self, hidden: Tensor, draft: Tensor) -> Tensor:
        out: Tensor = self.condition_in(torch.cat([hidden, draft.to(hidden.dtype) / 2], dim=2))
        return out

    def forward(self, x_t: Tensor, angle: Tensor, condition: Tensor, mask: Tensor) -> Tensor:
        """x_0, for `angle` `(batch, 1, 1)`. The network corrects the best guess for white data."""
        time = (angle * torch.arange(1, TIME_FREQUENCIES + 1, device=angle.device)).cos()
        x = self.stack(condition + self.noisy_in(x_t * angle.cos()) + self.time_in(time), mask)
        x_0: Tensor = angle.cos() * x_t + angle.sin() * self.out(x).float()
        return x_0

    def sample(self, noise: Tensor, angles: Tensor, condition: Tensor, mask: Tensor) -> Tensor:
        """Run DDIM from `noise` through the falling `angles` `(batch, steps, 2)`: from and to."""

        def step(carry: Carry, pair: Tensor) -> tuple[Carry, Tensor]:
            (x_t,), now, then = carry, pair[:, :1, None], pair[:, 1:, None]
            x_0 = self(x_t, now, condition, mask)
            return (
                then.cos() * x_0 + then.sin() / now.sin() * (x_t - now.cos() * x_0),
            ), pair.clone()

        return frame_by_frame(step, (noise,), angles)[0][0]
