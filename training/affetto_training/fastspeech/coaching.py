"""The voices act out their own sentences in random emotions, and the ear corrects them."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from affetto_models.fastspeech.backbone import Backbone
from affetto_training.ear import Ear
from affetto_training.fastspeech.batches import Batch
from affetto_training.trainer import Losses

ROWS = 6


class Part(NamedTuple):
    """What each row is to act."""

    condition: Tensor
    """The backbone's emotion input."""
    emotion: Tensor
    strength: Tensor


class Coach:
    def __init__(self, ear: Ear, backbone: Backbone, cast: Callable[[int], Part]) -> None:
        self._ear, self._backbone, self._cast = ear, backbone, cast

    def __call__(self, batch: Batch, text: Tensor) -> Losses:
        """Weighted losses on the first rows, which are the voices'."""
        batch, text = batch.head(ROWS), text[:ROWS].detach()
        part = self._cast(ROWS)
        mel, log_f0 = self._take(batch, text, part.condition)
        real = batch.speech(self._backbone.reach_frames)
        return self._ear.critique(real, mel, log_f0, part.emotion, part.strength)

    def _take(self, batch: Batch, text: Tensor, emotion: Tensor) -> tuple[Tensor, Tensor]:
        """Mel and log F0 from the predicted pitch and energy, at the recording's own timing."""
        backbone, speaker = self._backbone, batch.speaker
        hidden, predicted = backbone.adapt(text, batch.token_mask, speaker, emotion)
        first, second = batch.spread(backbone.log_f0(predicted.pitch, speaker)).unbind(dim=2)
        log_f0 = first.lerp(second, (batch.timing[..., 0] / 2 + 0.5).clamp(0, 1))
        f0_hz = log_f0.detach().exp()
        mel = backbone.decode(
            batch.spread(hidden), batch.timing, f0_hz, batch.frame_mask, speaker, emotion
        )
        return mel, log_f0[:, backbone.reach_frames : -backbone.reach_frames]
