"""HiFi-GAN's generator, causal but for one frame, with a source-filter or a time-domain head."""

import math
from contextlib import nullcontext
from typing import Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from affetto_models.checkpoint import Storable
from affetto_models.config import BlockConfig, Config, StageConfig
from affetto_models.shared.harmonics import HarmonicRipple
from affetto_models.shared.hifigan import SLOPE, Stage
from affetto_models.shared.layers import CausalConv
from affetto_models.shared.streaming import Memory
from affetto_models.shared.vocoder import source_filter
from affetto_spec.arrays import limit
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.hifigan import AHEAD_FRAMES, NAME
from affetto_spec.shared.mel import (
    BANDS,
    HOP_SAMPLES,
    MAX_F0_HZ,
    MIN_F0_HZ,
    SAMPLE_RATE,
    SILENT_MEL,
)

PRE_KERNEL, POST_KERNEL = 5, 7
LIMITER_KNEE = 0.8
SETTLING_FRAMES = 2 + source_filter.REACH_FRAMES
"""This is how long the source-filter head takes to forget that it started with no memory."""
HIGHEST_TRAINED_BIN = 116
"""In the noise filter of a 16 kHz head, this bin is at 7.25 kHz."""


class VocoderConfig(Config):
    head: Literal["source_filter", "time_domain"]
    width: int
    stages: tuple[StageConfig, ...]
    sample_rate: int = SAMPLE_RATE
    voiced_noise: float = 1.0
    """This is the share of the trained noise that a source-filter head plays under its pulses."""

    @property
    def hop_samples(self) -> int:
        return HOP_SAMPLES * self.sample_rate // SAMPLE_RATE

    @model_validator(mode="after")
    def _rates_fit_the_head(self) -> Self:
        if self.sample_rate < SAMPLE_RATE or self.sample_rate % 2000:
            raise ValueError(f"sample_rate must be a multiple of 2000, from {SAMPLE_RATE} up")
        wanted = 2 if self.head == "source_filter" else self.hop_samples
        if math.prod(stage.rate for stage in self.stages) != wanted:
            raise ValueError(f"a {self.head} head needs stage rates whose product is {wanted}")
        return self


_V1_BLOCKS = tuple(BlockConfig(kernel=k, dilations=((1, 1), (3, 1), (5, 1))) for k in (3, 7, 11))
SIZES = {
    "compact": VocoderConfig(
        head="source_filter",
        sample_rate=24_000,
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


class Vocoder(Storable[VocoderConfig]):
    name, config_type = NAME, VocoderConfig

    def __init__(self, config: VocoderConfig) -> None:
        super().__init__(config)
        widths = [config.width, *(stage.channels for stage in config.stages)]
        self.ripple = HarmonicRipple()
        self.pre = CausalConv(2 * BANDS + 2, config.width, PRE_KERNEL)
        self.stages = nn.ModuleList(
            (Stage(w, stage, causal=True) for w, stage in zip(widths, config.stages, strict=False))
        )
        filters = config.head == "source_filter"
        self.head = (
            source_filter.SourceFilter(config.hop_samples, config.voiced_noise) if filters else None
        )
        history, rate = PRE_KERNEL - 1, 1
        for stage in config.stages:
            history, rate = history * stage.rate + 2 * stage.reach, rate * stage.rate
        if self.head:
            self.post = nn.Conv1d(widths[-1], sum(self.head.controls), 1)
            self.ripple_depth = nn.Parameter(torch.ones(BANDS))
            history += rate * source_filter.REACH_FRAMES
        else:
            self.post = CausalConv(widths[-1], 1, POST_KERNEL)
            history += POST_KERNEL - 1
        self.behind_frames = math.ceil(history / rate) - AHEAD_FRAMES
        with torch.no_grad():
            self.post.weight.mul_(0.1)

    def at_rate(self, sample_rate: int) -> "Vocoder":
        """Return the same vocoder for another rate. New bands start as its highest."""
        if sample_rate == self.config.sample_rate:
            return self
        if not self.head:
            raise InvalidArgumentError(
                f"this vocoder makes {self.config.sample_rate} Hz only, not {sample_rate}"
            )
        other = Vocoder(
            self.config_type.model_validate(dict(self.config) | {"sample_rate": sample_rate})
        )
        rows = torch.arange(other.post.out_channels)
        rows[self.post.out_channels :] = 2 * source_filter.PULSE_BINS + HIGHEST_TRAINED_BIN
        post = {f"post.{name}": tensor[rows] for name, tensor in self.post.state_dict().items()}
        other.load_state_dict(self.state_dict() | post)
        return other.train(self.training)

    def forward(self, mel: Tensor, f0_hz: Tensor, phase: Tensor, noise: Tensor) -> Tensor:
        """Return samples `(batch, frames * hop)` from `behind_frames + frames + AHEAD_FRAMES` of
        input.

        `mel` is `(batch, input frames, bands)`; `f0_hz` and `phase` are `(batch, input frames)`;
        `noise` has a hop of samples for each input frame. See `affetto_spec.shared.mel`.
        """
        return self.render_window(self.body(mel, f0_hz), mel, f0_hz, phase, noise)

    def step(
        self, mel: Tensor, f0_hz: Tensor, phase: Tensor, noise: Tensor, memory: Memory
    ) -> Tensor:
        """Do as `forward` does, with `memory` in place of the context: a hop for each frame, one
        late.
        """
        return self._render(self.body(mel, f0_hz, memory), mel, f0_hz, phase, noise, memory)

    def body(self, mel: Tensor, f0_hz: Tensor, *memory: Memory) -> Tensor:
        f0_hz = f0_hz.clamp(MIN_F0_HZ, MAX_F0_HZ)
        (_, pitch), level = self.ripple.conditioning(f0_hz), mel.mean(dim=-1, keepdim=True)
        features = [(mel - level) / 2, level / 2 + 3, pitch]
        x = self.pre(torch.cat(features, dim=-1).mT, *memory)
        for stage in self.stages:
            x = stage(x, *memory)
        out: Tensor = self.post(leaky_relu(x, SLOPE), *(() if self.head else memory)).float()
        return out

    def render_window(
        self, x: Tensor, mel: Tensor, f0_hz: Tensor, phase: Tensor, noise: Tensor
    ) -> Tensor:
        """Run the head, which makes a window's samples from the body's output `x`, for one draw of
        the sources.
        """
        hop, first = self.config.hop_samples, self.behind_frames + AHEAD_FRAMES - SETTLING_FRAMES
        mel, f0_hz, phase = (column[:, first:] for column in (mel, f0_hz, phase))
        x = x[..., first * (2 if self.head else hop) :]
        wave = self._render(x, mel, f0_hz, phase, noise[:, first * hop :], Memory())
        return wave[:, SETTLING_FRAMES * hop :]

    def _render(
        self, x: Tensor, mel: Tensor, f0_hz: Tensor, phase: Tensor, noise: Tensor, memory: Memory
    ) -> Tensor:
        """Output at an input frame's position describes the frame before it."""
        if self.head is None:
            return x[:, 0].tanh()
        # In a trace, such a block would hide which module each node is of.
        exporting = torch.compiler.is_exporting()
        with nullcontext() if exporting else torch.autocast(mel.device.type, enabled=False):
            pitch = memory.of(self, "pitch").extend(torch.stack([f0_hz, phase], dim=2), 2)
            f0_hz, phase = pitch.unbind(dim=2)
            f0_hz, hops = f0_hz.clamp(MIN_F0_HZ, MAX_F0_HZ), (-1, self.config.hop_samples)
            smooth = mel - self.ripple(f0_hz[:, 2:]) * self.ripple_depth
            smooth = memory.of(self, "envelope").extend(smooth - SILENT_MEL, 1) + SILENT_MEL
            between = (smooth[:, :-1] + smooth[:, 1:]) / 2
            wave: Tensor = self.head(
                torch.stack([smooth[:, :-1], between], dim=2).flatten(1, 2),
                x.mT,
                source_filter.pulse_train(f0_hz, phase),
                memory.of(self, "noise").extend(noise.unflatten(1, hops), 2)[:, :-1],
                memory,
            )
        return limit(wave, LIMITER_KNEE, 1.0, torch.tanh)
