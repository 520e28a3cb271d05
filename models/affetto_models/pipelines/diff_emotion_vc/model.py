"""DiffEmotionVC as it is served, after the hub model and Resemblyzer."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d

from affetto_models.checkpoint import Storable
from affetto_models.pipelines.diff_emotion_vc.config import DiffEmotionConfig
from affetto_models.pipelines.diff_emotion_vc.diffusion import Denoiser, Drafter
from affetto_models.pipelines.diff_emotion_vc.encoders import (
    ConditionEncoder,
    EmotionEncoder,
    SpeakerEncoder,
    pool,
)
from affetto_models.shared.envelope import log_envelope, smoothing_matrix
from affetto_models.shared.fastspeech.backbone import PITCH_UNIT
from affetto_models.shared.fastspeech.blocks import Stack
from affetto_models.shared.fastspeech.config import StackConfig
from affetto_spec.pipelines.diff_emotion_vc import FRAMES_PER_UNIT, STEPS_PER_UNIT

NUANCE = 0.2
"""This is the share of a recording's own utterance token that is left beside its emotion's mean."""
MAX_MISSED, STRENGTHS = 3.0, (0.3, 1.7)
MELODY_WIDTH, MELODY_FRAMES = 48, 31
"""The pitch is reshaped over this many frames. A faster change would widen its jitter too."""
_MELODY = StackConfig(filters=MELODY_WIDTH, kernel=3, dilations=(2, 6), attention_reach=0)


class Melody(nn.Module):
    """The vocoder needs a pitch, which the paper's does not: the source's, reshaped."""

    window: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.height = nn.Linear(width, 1)
        self.emotion_in, self.contour_in = (
            nn.Linear(width, MELODY_WIDTH),
            nn.Linear(1, MELODY_WIDTH),
        )
        self.stack, self.out = Stack(MELODY_WIDTH, 1, _MELODY), nn.Linear(MELODY_WIDTH, 2)
        window = torch.hann_window(MELODY_FRAMES + 2, periodic=False)[1:-1]
        self.register_buffer("window", window.repeat(2, 1, 1), persistent=False)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, contour: Tensor, emotion: Tensor, mask: Tensor) -> Tensor:
        """Return log F0 `(batch, frames)` around 0, for the utterance token `(batch, 1, width)`."""
        x = self.contour_in(contour[..., None] / PITCH_UNIT) + self.emotion_in(emotion)
        scale, bend = self.out(self.stack(x, mask)).float().tanh().unbind(dim=2)
        change = 0.7 * scale * contour + bend * PITCH_UNIT / 2
        columns = torch.stack([change, torch.ones_like(change)], dim=1) * mask.mT
        total, weight = conv1d(columns, self.window, padding=MELODY_FRAMES // 2, groups=2).unbind(1)
        reshaped: Tensor = contour + total / weight.clamp(min=0.01)
        return reshaped


def _migrate(model: "DiffEmotionVc", state: dict[str, Tensor], *_: Any) -> None:
    """Format 1 has tempo as the first column of a table, and no probe of a reference's strength."""
    if "manners" in state:
        state["stretches"] = state.pop("manners")[:, :1]
        state.setdefault("strength_probe", torch.zeros_like(model.strength_probe))


class DiffEmotionVc(Storable[DiffEmotionConfig]):
    name, config_type = "diff_emotion_vc", DiffEmotionConfig
    to_frames: Tensor
    smoothing: Tensor
    emotion_prototypes: Tensor
    stretches: Tensor
    probe: Tensor
    probe_bias: Tensor
    strength_probe: Tensor

    def __init__(self, config: DiffEmotionConfig) -> None:
        super().__init__(config)
        width = config.sizes.width
        self.content_encoder = nn.Linear(config.hub.width, width)
        self.speaker_encoder = SpeakerEncoder(width)
        self.emotion_encoder = EmotionEncoder(config)
        self.condition_encoder = ConditionEncoder(width)
        self.style_in = nn.Linear(2 * width, width)
        self.melody = Melody(width)
        self.drafter, self.denoiser = Drafter(config.sizes), Denoiser(config.sizes)
        centres = (np.arange(FRAMES_PER_UNIT) + 0.5) * STEPS_PER_UNIT / FRAMES_PER_UNIT - 0.5
        weights = [np.interp(centres, range(STEPS_PER_UNIT), row) for row in np.eye(STEPS_PER_UNIT)]
        self.register_buffer("to_frames", torch.tensor(np.stack(weights, 1)).float(), False)
        self.register_buffer("smoothing", smoothing_matrix(), persistent=False)
        # Each named emotion has a mean utterance token, the log of the ratio by which it lengthens
        # speech, and a probe that tells it from both hub layers.
        emotions = len(config.emotions)
        self.register_buffer("emotion_prototypes", torch.zeros(emotions, width))
        self.register_buffer("stretches", torch.zeros(emotions, 1))
        self.register_buffer("probe", torch.zeros(4 * config.hub.width, emotions))
        self.register_buffer("probe_bias", torch.zeros(emotions))
        self.register_buffer("strength_probe", torch.zeros(4 * config.hub.width + 1))
        self.register_load_state_dict_pre_hook(_migrate)  # type: ignore[no-untyped-call]

    def strength(self, content: Tensor, features: Tensor, mask: Tensor) -> Tensor:
        """Return `(batch, 1)`: how strongly a recording is acted, where 1 is the actors' median."""
        _, utterance = pool(torch.cat([content, features], dim=2), mask)
        above = utterance[:, 0] @ self.strength_probe[:-1, None] + self.strength_probe[-1]
        return (1 + above).clamp(*STRENGTHS)

    def encode_emotion(
        self, content: Tensor, features: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return a stranger's Z_emo, and `(batch, emotions)` of how likely each named emotion is.

        The encoder leaves strangers between the emotions, and the decoder then acts none of them.
        So the tokens move most of the way to the emotion that a linear probe hears.
        """
        tokens = self.emotion_encoder(features, mask)
        _, utterance = pool(torch.cat([content, features], dim=2), mask)
        shares = (utterance @ self.probe + self.probe_bias).softmax(dim=2)
        pull = shares @ self.emotion_prototypes - tokens[:, :1]
        return tokens + (1 - NUANCE) * pull, shares[:, 0]

    def prosody(self, utterance: Tensor, shares: Tensor) -> Tensor:
        """Return `(batch, fields)` of `Prosody`."""
        height = self.melody.height(utterance) * PITCH_UNIT
        return torch.cat([height, shares @ self.stretches], dim=1)

    def missed(self, source: Tensor, rebuilt: Tensor) -> Tensor:
        """Return what the source's envelope has that its draft, in its own emotion and pitch,
        lacks.

        Added to a draft in another emotion, this keeps the timbre and the words of a stranger.
        """
        with torch.autocast(source.device.type, enabled=False):
            real, drafted = (log_envelope(mel, self.smoothing) for mel in (source, rebuilt))
        return (real - drafted).clamp(-MAX_MISSED, MAX_MISSED)

    def fuse(self, content: Tensor, emotion: Tensor, lengths: Tensor, voice: Tensor) -> Tensor:
        """Go from Z_cont, Z_emo and Z_spk to the drafter's input, at the mel's frame rate."""
        fused = self.condition_encoder(content, emotion, lengths, voice)
        fused = fused + self.style_in(torch.cat([emotion[:, :1], voice[:, :1]], dim=2))
        frames: Tensor = self.to_frames @ fused.unflatten(1, (-1, STEPS_PER_UNIT))
        return frames.flatten(1, 2)
