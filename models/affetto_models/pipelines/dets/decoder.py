"""The diffusion acoustic decoder, G_theta2(Z, y_t, t) of Eq. 4, on a HiFi-GAN generator."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from affetto_models.pipelines.dets.config import POST_GAIN, DecoderConfig
from affetto_models.pipelines.dets.diffusion import StepEmbedding
from affetto_models.shared.hifigan import Stage
from affetto_models.shared.layers import crop

EDGE_KERNEL = 7
POST_SLOPE = 0.01


class WaveformGenerator(nn.Module):
    """y_t and t join the signal before the last stage, y_t folded to that point's rate."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        *body, last = config.stages
        widths = [config.width, *(stage.channels for stage in body)]
        self.fold = last.rate
        self.pre = nn.Conv1d(config.latent, config.width, EDGE_KERNEL)
        self.stages = nn.ModuleList(map(Stage, widths, config.stages))
        self.noisy = nn.Conv1d(self.fold, widths[-1], 1, bias=False)
        self.step = StepEmbedding(widths[-1])
        self.post = nn.Conv1d(last.channels, 1, EDGE_KERNEL)

        steps_per_frame = config.hop_samples // self.fold
        tail_samples = last.reach + EDGE_KERNEL // 2
        tail_steps = math.ceil(tail_samples / self.fold)
        body_steps = EDGE_KERNEL // 2
        for stage in body:
            body_steps = body_steps * stage.rate + stage.reach
        self.reach_frames = math.ceil((body_steps + tail_steps) / steps_per_frame)
        self.noise_reach_frames = math.ceil(tail_steps / steps_per_frame)
        # Context comes in whole frames, so a little more arrives than is read.
        self.spare_body_steps = self.reach_frames * steps_per_frame - body_steps - tail_steps
        self.spare_noise_steps = self.noise_reach_frames * steps_per_frame - tail_steps
        self.spare_samples = tail_steps * self.fold - EDGE_KERNEL // 2

    def forward(self, z: Tensor, y_t: Tensor, t: Tensor) -> Tensor:
        """y'_0 `(batch, frames * hop)` for the middle frames of Z.

        Z is `(batch, latent, frames + 2 * reach_frames)`, y_t is
        `(batch, (frames + 2 * noise_reach_frames) * hop)` and t is `(batch,)`.
        """
        *body, last = self.stages
        x = self.pre(z)
        for stage in body:
            assert isinstance(stage, Stage)
            x = crop(stage(x), stage.reach)
        folded = crop(y_t.unflatten(1, (-1, self.fold)).mT, self.spare_noise_steps)
        x = last(crop(x, self.spare_body_steps) + self.noisy(folded) + self.step(t))
        with torch.autocast(z.device.type, enabled=False):  # bf16 samples would have 8 bits.
            y_0 = self.post(leaky_relu(x.float(), POST_SLOPE))
        return (crop(y_0[:, 0], self.spare_samples) * POST_GAIN).tanh()
