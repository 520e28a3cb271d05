"""The voices say their own sentences in random emotions, and must change them as the actors do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from affetto_models.shared.fastspeech.backbone import PITCH_UNIT, Backbone, Variances
from affetto_spec.shared.mel import band_edges_hz
from affetto_training.corpus.phonemes import PAUSES
from affetto_training.emotion_critic import EmotionCritic
from affetto_training.fastspeech.acting import LEVEL, NEPERS_PER_DB
from affetto_training.fastspeech.batches import Batch
from affetto_training.trainer import Losses, masked_mean

MAX_LOUDER = 7.0 * NEPERS_PER_DB
"""Actors shout 15 dB over their neutral voice, which at a usable level would clip."""
MAX_CRITIC_STRENGTH = 1.4
CHANGE_WEIGHTS = (12.0, 3.0, 10.0, 2.0)
DETAIL_WEIGHT, CONTOUR_WEIGHT = 1.2, 0.05
SMOOTHED = (3, 7)
"""What an emotion changes is no finer than this many frames and bands."""


class EmotionTarget(NamedTuple):
    """This is the emotion that each row is to have."""

    condition: Tensor
    """This is the backbone's emotion input."""
    mixture: Tensor
    """This is `(rows, emotions)`: the strength of each, where 1 is the actors' median."""


class EmotionLoss:
    def __init__(
        self,
        critic: EmotionCritic,
        backbone: Backbone,
        changes: Tensor,
        draw_targets: Callable[[int], EmotionTarget],
    ) -> None:
        self._critic, self._backbone, self._draw_targets = critic, backbone, draw_targets
        self._changes = changes.to(critic.mean_mel)
        self._band_widths = self._changes.new_tensor(np.gradient(band_edges_hz())[1:-1])

    def __call__(self, batch: Batch, text: Tensor) -> Losses:
        """Return weighted losses on rows of the voices, at their recorded timing."""
        backbone, text = self._backbone, text[: len(batch.ids)].detach()
        part, mask, speaker = self._draw_targets(len(text)), batch.token_mask, batch.speaker
        hidden, predicted = backbone.adapt(text, mask, speaker, part.condition)
        first, second = batch.spread(backbone.log_f0(predicted.pitch, speaker)).unbind(dim=2)
        log_f0 = first.lerp(second, (batch.timing[..., 0] / 2 + 0.5).clamp(0, 1))
        frames = batch.timing, log_f0.detach().exp(), batch.frame_mask, speaker
        mel = backbone.decode(batch.spread(hidden), *frames, part.condition)
        with torch.no_grad():
            none = torch.zeros_like(part.condition)
            plain_hidden, plain = backbone.adapt(text, mask, speaker, none)
            plain_mel = backbone.decode(batch.spread(plain_hidden), *frames, none)
        real = batch.speech(reach := backbone.reach_frames)
        sounds = mask * (batch.counts > 0)[..., None]
        sounds = sounds * ~torch.isin(batch.ids, batch.ids.new_tensor(PAUSES))[..., None]
        change = self._measure(predicted, mel, sounds, real.spoken)
        change = change - self._measure(plain, plain_mel, sounds, real.spoken)
        wanted = part.mixture @ self._changes
        wanted[:, LEVEL] = MAX_LOUDER * (wanted[:, LEVEL] / MAX_LOUDER).tanh()
        # The actors' harmonics are blurred by their room, so the detail stays the voice's own.
        added = (mel - plain_mel)[:, None]
        padding = [size // 2 for size in SMOOTHED]
        detail = added - avg_pool2d(added, SMOOTHED, 1, padding, count_include_pad=False)
        bend = (predicted.pitch - plain.pitch).flatten(1).diff(dim=1)
        strength = part.mixture.sum(dim=1, keepdim=True) / MAX_CRITIC_STRENGTH
        mixture = part.mixture / strength.clamp(min=1)
        return {
            "prosody": (change - wanted).square().mean(dim=0) @ mel.new_tensor(CHANGE_WEIGHTS),
            "detail": DETAIL_WEIGHT * masked_mean(detail[:, 0].abs(), real.mask),
            "contour": CONTOUR_WEIGHT * bend.square().mean(),
            **self._critic.losses(real, mel, log_f0[:, reach:-reach], mixture),
        }

    def _measure(self, predicted: Variances, mel: Tensor, sounds: Tensor, spoken: Tensor) -> Tensor:
        """Return `(rows, 4)`, in the columns of `acting`."""

        def mean(values: Tensor, mask: Tensor) -> Tensor:
            return (values * mask).mean(dim=2).sum(dim=1) / mask.sum(dim=(1, 2)).clamp(min=1)

        height = mean(pitch := predicted.pitch * PITCH_UNIT, sounds)
        spread = (mean((pitch - height[:, None, None]).square(), sounds) + 1e-6).sqrt() + 0.02
        power = mean((2 * mel).exp() * self._band_widths, spoken) + 1e-8
        length = mean(predicted.log_frames.clamp(max=5).exp(), sounds) + 1e-3
        return torch.stack([height, power.log() / 2, length.log(), spread.log()], dim=1)
