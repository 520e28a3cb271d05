"""A small listener that teaches the converter emotions for speakers who never recorded them.

It learns from the actors what each emotion changes in its own hidden statistics. A model's
emotional take on a sentence must then differ from a neutral recording of it in the same way.
Matching hundreds of statistics, not one verdict, leaves a model little room to fool it.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, cross_entropy, one_hot, pad

from affetto_models.shared.fastspeech.backbone import PITCH_UNIT, SYMBOLS
from affetto_models.shared.fastspeech.blocks import ConvFeedForward
from affetto_spec.shared.mel import BANDS
from affetto_training.corpus.phonemes import PAUSES
from affetto_training.diff_emotion_vc.directions import direction_of
from affetto_training.fastspeech.batches import Batch, Batches
from affetto_training.fastspeech.examples import Corpus
from affetto_training.loading import feed
from affetto_training.trainer import Losses, Trainer, adamw, masked_mean, optimise

WIDTH, DILATIONS = 96, (1, 2, 4)
STATISTICS = 2 * WIDTH * len(DILATIONS)
# Under about 450 Hz only the total counts, or a model would fill the gaps between its harmonics
# as the actors' room does.
LOW_BANDS = 10
ENVELOPE_BANDS, ROUGHNESS_BANDS = 1 + (BANDS - LOW_BANDS) // 2, (BANDS - LOW_BANDS) // 10
# Acting of any kind moves the voice one way, which tells no emotion from another.
COMMON_DROPPED = 0.5
# In nepers below the level. The room's noise would otherwise tell how loudly an actor spoke.
DYNAMIC_RANGE = 3.5
BATCH, SHARES = 32, (0.1, 0.05, 0.85)
SURVEY_BATCHES, MIN_SIZE = 150, 0.3
WEIGHTS = {"style": 0.3, "verdict": 0.05, "words": 0.03, "pauses": 0.1, "outright": 0.06}


class Speech(NamedTuple):
    """Excerpts of recordings, frame by frame."""

    mel: Tensor
    f0_hz: Tensor
    mask: Tensor
    spoken: Tensor
    """The mask less the pauses."""
    ids: Tensor
    speaker: Tensor
    emotion: Tensor

    @classmethod
    def of(cls, batch: Batch) -> "Speech":
        ids, mask = batch.ids.gather(1, batch.owner), batch.frame_mask
        spoken = mask * ~torch.isin(ids, ids.new_tensor(PAUSES))[..., None]
        return cls(batch.mel, batch.f0_hz, mask, spoken, ids, batch.speaker, batch.emotion)

    def head(self, rows: int) -> "Speech":
        return Speech._make(column[:rows] for column in self)


class EmotionCritic(nn.Module):
    mean_mel: Tensor
    shifts: Tensor
    neutral: Tensor
    spread: Tensor
    emphasis: Tensor

    def __init__(self, corpus: Corpus) -> None:
        super().__init__()
        emotions = len(corpus.inventory.emotions)
        self.pre = nn.Linear(ENVELOPE_BANDS + ROUGHNESS_BANDS + 2, WIDTH)
        self.blocks = nn.ModuleList(ConvFeedForward(WIDTH, WIDTH, 3, d) for d in DILATIONS)
        self.phonemes = nn.Linear(WIDTH, SYMBOLS)
        self.emotions = nn.Sequential(nn.Dropout(0.3), nn.Linear(STATISTICS, emotions))
        self.register_buffer("mean_mel", torch.from_numpy(corpus.mean_mel), persistent=False)
        emphasis = [direction_of(corpus, emotion).strength for emotion in range(emotions)]
        self.register_buffer("emphasis", torch.tensor(emphasis), persistent=False)
        self.register_buffer("shifts", torch.zeros(emotions, STATISTICS))
        self.register_buffer("neutral", torch.zeros(STATISTICS))
        self.register_buffer("spread", torch.ones(STATISTICS))

    def forward(
        self, mel: Tensor, log_f0: Tensor, spoken: Tensor, speaker: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return statistics `(batch, STATISTICS)` of the `spoken` frames, and each frame's phoneme
        logits.

        It is deaf to loudness and to the height of the pitch, which the actors' own rows teach,
        and which cost a voice its identity when overdone.
        """
        share = spoken / spoken.sum(dim=1, keepdim=True).clamp(min=1)
        relative = mel - self.mean_mel[speaker, None]
        smooth = avg_pool1d(pad(relative, (2, 2), "replicate"), 5, 1)
        loudness = smooth[..., LOW_BANDS:].exp().mean(dim=2, keepdim=True)
        level = ((loudness * share).sum(dim=1, keepdim=True) + 1e-6).log()
        above = smooth - level + DYNAMIC_RANGE
        low = mel[..., :LOW_BANDS].logsumexp(dim=2, keepdim=True) - level + DYNAMIC_RANGE
        low = low - self.mean_mel[speaker, None, :LOW_BANDS].logsumexp(dim=2, keepdim=True)
        bands = torch.cat([low, avg_pool1d(above[..., LOW_BANDS:], 2)], dim=2)
        envelope = nn.functional.softplus(bands, 2.0) - DYNAMIC_RANGE + 1
        ripples = ((relative - smooth).abs() * above.sigmoid())[..., LOW_BANDS:]
        roughness = avg_pool1d(ripples, 10) * 4 - 1
        pitch = log_f0[..., None] / PITCH_UNIT
        pitch = (pitch - (pitch * share).sum(dim=1, keepdim=True)).clamp(-3, 3)
        slope = pad(pitch[:, 4:] - pitch[:, :-4], (0, 0, 2, 2)).clamp(-1, 1) * 2
        x = self.pre(torch.cat([envelope, roughness, pitch, slope], dim=2) * spoken)
        pooled = []
        for block in self.blocks:
            x = x + block(x, spoken.to(x.dtype))
            heard = x.float()
            mean = (heard * share).sum(dim=1, keepdim=True)
            pooled += [mean[:, 0], (((heard - mean).square() * share).sum(dim=1) + 1e-4).sqrt()]
        return torch.cat(pooled, dim=1), self.phonemes(x)

    def analyse(self, speech: Speech) -> tuple[Tensor, Tensor]:
        return self.forward(speech.mel, speech.f0_hz.log(), speech.spoken, speech.speaker)

    def losses(
        self,
        real: Speech,
        mel: Tensor,
        log_f0: Tensor,
        mixture: Tensor,
        outright: bool = False,
    ) -> Losses:
        """Return weighted losses on a model's take of `real` in a `mixture` `(rows, emotions)`.

        Strengths are in standard deviations of the statistics, where actors reach about 1. With
        `outright` the take must also sound right by itself, however lively `real` was.
        """
        # Not against the model's own neutral take, which would run off after the emotional ones.
        baseline = self.analyse(real)[0] - self.shifts[real.emotion]
        statistics, phonemes = self.forward(mel, log_f0, real.spoken, real.speaker)
        change = statistics - baseline
        own = self.shifts - COMMON_DROPPED * self.shifts[1:].mean(dim=0)
        # Quiet emotions are asked for as plainly as loud ones.
        sizes = (own / self.spread).square().mean(dim=1).sqrt().clamp(min=MIN_SIZE)
        wanted, (strength, emotion) = (mixture * self.emphasis / sizes) @ own, mixture.max(dim=1)
        verdict = cross_entropy(self.emotions(self.neutral + change), emotion, reduction="none")
        words = cross_entropy(phonemes.flatten(0, 1), real.ids.flatten(), reduction="none")
        losses = {
            "style": ((change - wanted) / self.spread).square().mean(),
            "verdict": (verdict * strength.clamp(max=1)).mean(),
            "words": masked_mean(words, real.spoken.flatten()),
            # What the critic does not listen to stays as it was.
            "pauses": masked_mean((mel - real.mel).abs(), real.mask - real.spoken),
        }
        if outright:
            losses["outright"] = cross_entropy(self.emotions(statistics), emotion)
        return {name: WEIGHTS[name] * loss for name, loss in losses.items()}


def train_critic(trainer: Trainer, share: float, corpus: Corpus) -> EmotionCritic:
    critic = EmotionCritic(corpus).to(trainer.device)
    batches = feed(partial(Batches(corpus, 0, SHARES).draw, BATCH), trainer.device, trainer.loaders)
    optimiser = adamw(critic.parameters(), 3e-3)
    speakers = range(len(corpus.inventory.speakers))
    acts = torch.tensor([s in corpus.actors for s in speakers], device=trainer.device)

    def step() -> Losses:
        batch = Speech.of(next(batches))
        with trainer.autocast():
            statistics, phonemes = critic.analyse(batch)
            logits = critic.emotions(statistics).float()
        emotion = cross_entropy(logits, batch.emotion, reduction="none", label_smoothing=0.1)
        phoneme = cross_entropy(phonemes.flatten(0, 1), batch.ids.flatten(), reduction="none")
        losses = {
            "emotion": masked_mean(emotion, acts[batch.speaker]),
            "phoneme": masked_mean(phoneme, batch.spoken.flatten()),
        }
        optimise(optimiser, losses["emotion"] + 0.3 * losses["phoneme"])
        return losses

    trainer.fit("critic", share, [critic], [optimiser], step)
    survey = trainer.cached("critic_survey", lambda: _survey(trainer, critic, batches, acts))
    critic.load_state_dict(survey, strict=False)
    return critic.requires_grad_(False)


@torch.no_grad()
def _survey(
    trainer: Trainer, critic: EmotionCritic, batches: Iterator[Batch], acts: Tensor
) -> dict[str, Tensor]:
    """Regresses the statistics on emotion and actor together, so that no actor's habit counts."""
    heard, design = [], []
    for _ in range(min(trainer.budget.steps or SURVEY_BATCHES, SURVEY_BATCHES)):
        batch = Speech.of(next(batches))
        with trainer.autocast():
            heard.append(critic.analyse(batch)[0][rows := acts[batch.speaker]])
        labels = (
            one_hot(batch.emotion, len(critic.shifts))[:, 1:],
            one_hot(batch.speaker, len(acts)),
        )
        design.append(torch.cat(labels, dim=1)[rows])
    x, y = torch.cat(design).float().cpu(), torch.cat(heard).cpu()
    effects = torch.from_numpy(np.linalg.lstsq(x.numpy(), y.numpy(), rcond=None)[0])
    shifts = effects[: len(critic.shifts) - 1]
    return {
        "shifts": pad(shifts, (0, 0, 1, 0)),
        "neutral": (y - x[:, : len(shifts)] @ shifts).mean(dim=0),
        "spread": (y - x @ effects).std(dim=0) + 1e-3,
    }
