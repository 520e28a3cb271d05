"""HiFi-GAN's generator, causal but for one frame, with a source-filter or a time-domain head."""

import math
from typing import Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from affetto_models.checkpoint import Storable
from affetto_models.config import Config
from affetto_models.harmonics import HarmonicRipple
from affetto_models.hifigan import SLOPE, BlockConfig, Stage, StageConfig
from affetto_models.layers import CausalConv
from affetto_models.vocoder import source_filter
from affetto_spec.hifigan import AHEAD_FRAMES, NAME
from affetto_spec.mel import BANDS, HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ

PRE_KERNEL, POST_KERNEL = 5, 7
LIMITER_KNEE = 0.8


class VocoderConfig(Config):
    head: Literal["source_filter", "time_domain"]
    width: int
    stages: tuple[StageConfig, ...]

    @model_validator(mode="after")
    def _rates_fit_the_head(self) -> Self:
        wanted = 2 if self.head == "source_filter" else HOP_SAMPLES
        if math.prod(stage.rate for stage in self.stages) != wanted:
            raise ValueError(f"a {self.head} head needs stage rates whose product is {wanted}")
        return self


_V1_BLOCKS = tuple(BlockConfig(kernel=k, dilations=((1, 1), (3, 1), (5, 1))) for k in (3, 7, 11))
SIZES = {
    "compact": VocoderConfig(
        head="source_filter",
        width=320,
        stages=(
            StageConfig(
                channels=160,
                rate=2,
                kernel=4,
                blocks=(
                    BlockConfig(kernel=3, dilations=((1, 1), (2, 1), (3, 1))),
                    BlockConfig(kernel=5, dilations=((1, 2),)),
                ),
            ),
        ),
    ),
    # HiFi-GAN V1.
    "paper": VocoderConfig(
        head="time_domain",
        width=512,
        stages=tuple(
            StageConfig(channels=256 >> i, rate=rate, kernel=2 * rate, blocks=_V1_BLOCKS)
            for i, rate in enumerate((8, 8, 2, 2))
        ),
    ),
}


def limit(wave: Tensor) -> Tensor:
    """Untouched below the knee and never past full scale, sample by sample."""
    below, room = wave.clamp(-LIMITER_KNEE, LIMITER_KNEE), 1 - LIMITER_KNEE
    return below + room * ((wave - below) / room).tanh()


class Vocoder(Storable[VocoderConfig]):
    name, config_type = NAME, VocoderConfig

    def __init__(self, config: VocoderConfig) -> None:
        super().__init__(config)
        widths = [config.width, *(stage.channels for stage in config.stages)]
        self.ripple = HarmonicRipple()
        self.pre = CausalConv(2 * BANDS + 2, config.width, PRE_KERNEL)
        self.stages = nn.Sequential(
            *(Stage(w, stage, causal=True) for w, stage in zip(widths, config.stages, strict=False))
        )
        self.head = source_filter.SourceFilter() if config.head == "source_filter" else None
        history, rate = PRE_KERNEL - 1, 1
        for stage in config.stages:
            history, rate = history * stage.rate + 2 * stage.reach, rate * stage.rate
        if self.head:
            self.post = nn.Conv1d(widths[-1], source_filter.CONTROLS, 1)
            self.ripple_depth = nn.Parameter(torch.ones(BANDS))
            history += rate * source_filter.REACH_FRAMES
        else:
            self.post = CausalConv(widths[-1], 1, POST_KERNEL)
            history += POST_KERNEL - 1
        self.behind_frames = math.ceil(history / rate) - AHEAD_FRAMES
        with torch.no_grad():
            self.post.weight.mul_(0.1)

    def forward(self, mel: Tensor, f0_hz: Tensor, phase: Tensor, noise: Tensor) -> Tensor:
        """Samples `(batch, frames * hop)` from `behind_frames + frames + AHEAD_FRAMES` of input.

        `mel` is `(batch, input frames, bands)`; `f0_hz` and `phase` are `(batch, input frames)`;
        `noise` has a hop of samples for each input frame. See `affetto_spec.mel`.
        """
        f0_hz = f0_hz.clamp(MIN_F0_HZ, MAX_F0_HZ)
        return self.render(self.body(mel, f0_hz), mel, f0_hz, phase, noise)

    def body(self, mel: Tensor, f0_hz: Tensor) -> Tensor:
        ripple, level = self.ripple(f0_hz), mel.mean(dim=-1, keepdim=True)
        features = [(mel - level) / 2, level / 2 + 3, ripple, (f0_hz[..., None] / 170).log() * 2]
        x = self.stages(self.pre(torch.cat(features, dim=-1).mT))
        out: Tensor = self.post(leaky_relu(x, SLOPE)).float()
        return out

    def render(self, x: Tensor, mel: Tensor, f0_hz: Tensor, phase: Tensor, noise: Tensor) -> Tensor:
        """The head: samples from the body's output `x`, for one draw of phase and noise."""
        # Output at an input frame's position describes the frame before it.
        if self.head is None:
            return x[:, 0, (self.behind_frames + AHEAD_FRAMES) * HOP_SAMPLES :].tanh()
        first = self.behind_frames - source_filter.REACH_FRAMES
        with torch.autocast(mel.device.type, enabled=False):
            smooth = (mel - self.ripple(f0_hz) * self.ripple_depth)[:, first:]
            between = (smooth[:, :-1] + smooth[:, 1:]) / 2
            wave = self.head(
                torch.stack([smooth[:, :-1], between], dim=2).flatten(1, 2),
                x.mT[:, 2 * (first + AHEAD_FRAMES) :],
                source_filter.pulse_train(f0_hz[:, first - 1 :], phase[:, first - 1 :]),
                noise.unflatten(1, (-1, HOP_SAMPLES))[:, first - 1 : -1],
            )
        return limit(wave)
