"""The shape of a DETS model. Most of it is read from the Piper voice that it starts from."""

import math

from affetto_models.config import Config, StageConfig

DEPTH = 3
"""Layers in each stack of the duration predictor."""
# Speech peaks near 0.1. Scaling outside the weights keeps one optimiser step from being audible.
POST_GAIN = 0.1


class EncoderConfig(Config):
    symbols: int
    width: int
    latent: int
    filters: int
    kernel: int
    heads: int
    layers: int
    window: int


class FlowConfig(Config):
    latent: int
    width: int
    kernel: int
    layers: int
    couplings: int
    rank: int | None = None
    """Channels between each wide convolution and its gates; None is the voice's own flow."""

    @property
    def reach_frames(self) -> int:
        return self.couplings * self.layers * (self.kernel // 2)


class DecoderConfig(Config):
    latent: int
    width: int
    stages: tuple[StageConfig, ...]

    @property
    def hop_samples(self) -> int:
        return math.prod(stage.rate for stage in self.stages)


class HubVoice(Config):
    """This is where the weights that a checkpoint leaves out come from."""

    name: str
    sha256: str
    speaker: int = 0


class VoiceConfig(Config):
    name: str
    sample_rate: int
    espeak_voice: str
    phoneme_ids: dict[str, tuple[int, ...]]
    prior_temperature: float
    length_scale: float


class DetsConfig(Config):
    voice: VoiceConfig
    encoder: EncoderConfig
    flow: FlowConfig
    decoder: DecoderConfig
    base: HubVoice | None = None
    """This is None when the checkpoint holds every weight."""
