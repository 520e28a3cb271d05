"""FastSpeech 2's losses, with an adversarial one against the blur that L1 leaves in a mel."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from affetto_models.checkpoint import load_checkpoint
from affetto_models.fastspeech.backbone import Backbone, Variances
from affetto_models.fastspeech.config import SIZES, BackboneConfig
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.features import audio_key
from affetto_training.directions import Directions
from affetto_training.discriminators import MelAdversary
from affetto_training.fastspeech.batches import Batch, Batches
from affetto_training.fastspeech.coaching import Coach
from affetto_training.fastspeech.examples import Corpus, prepare
from affetto_training.job import Job
from affetto_training.trainer import Losses, Trainer, adamw, descend, masked_mean

BATCH, JUDGED_ROWS = 16, 6
MAX_TOKEN_FRAMES = 40
WEIGHTS = {
    "mel": 1.0,
    "pitch": 0.15,
    "energy": 0.15,
    "duration": 0.15,
    "adversarial": 0.08,
    "feature_matching": 0.8,
}

Emotion = Callable[[Batch, Tensor], tuple[Tensor, Losses]]
"""From a batch and its encoded text to the backbone's emotion input, with any weighted losses."""


def start(job: Job, trainer: Trainer, directions: Directions) -> tuple[Corpus, BackboneConfig]:
    job.take("size", "init")
    recordings = job.recordings()
    sizes = _source(job.init)[0].sizes if job.init else SIZES[job.size or "compact"]
    labels = sorted({(r.speaker, r.emotion) for r in recordings})
    trainer.claim({"corpus": audio_key(recordings), "labels": labels, "size": sizes.model_dump()})
    corpus = replace(prepare(recordings), directions=directions)
    return corpus, BackboneConfig(sizes=sizes, inventory=corpus.inventory)


def _source(path: Path) -> tuple[BackboneConfig, dict[str, Tensor]]:
    checkpoint = load_checkpoint(path)
    if "sizes" not in checkpoint.config:
        raise InvalidArgumentError(f"--init takes an emoq_tts or diemo_tts checkpoint, not {path}")
    config = BackboneConfig(**{key: checkpoint.config[key] for key in BackboneConfig.model_fields})
    return config, checkpoint.tensors


def initialise(backbone: Backbone, corpus: Corpus, init: Path | None) -> None:
    """Take over a trained backbone, but for its emotion inputs, whose meaning is learnt anew."""
    state = backbone.state_dict()
    if init:
        config, tensors = _source(init)
        for name in state:
            if "emotion" not in name and name not in ("speakers.weight", "mean_log_f0"):
                state[name] = tensors.get(f"backbone.{name}", state[name])
        known = dict(
            zip(config.inventory.speakers, tensors["backbone.speakers.weight"], strict=True)
        )
        for row, speaker in enumerate(corpus.inventory.speakers):
            if speaker in known:
                state["speakers.weight"][row] = known[speaker]
    backbone.load_state_dict(state | {"mean_log_f0": torch.from_numpy(corpus.mean_log_f0)})


def fit_backbone(
    trainer: Trainer,
    phase: str,
    share: float,
    rate: float,
    corpus: Corpus,
    backbone: Backbone,
    emotion_of: Emotion,
    helpers: Sequence[nn.Module] = (),
    adversarial: bool = False,
    coach: Coach | None = None,
) -> None:
    """Train `backbone`, and the `helpers` behind `emotion_of` with it."""
    batches = Batches(corpus, backbone.reach_frames, trainer.device)
    adversary = MelAdversary(trainer)
    optimiser = adamw(nn.ModuleList([backbone, *helpers]).parameters(), rate)
    middle = slice(backbone.reach_frames, -backbone.reach_frames)

    def step() -> Losses:
        batch = batches.draw(BATCH)
        frames = batch.counts[..., None].clamp(max=MAX_TOKEN_FRAMES).float()
        with trainer.autocast():
            text = backbone.encode(batch.ids, batch.token_mask)
            emotion, others = emotion_of(batch, text)
            given = Variances(batch.pitch, batch.energy, frames)
            hidden, predicted = backbone.adapt(
                text, batch.token_mask, batch.speaker, emotion, given
            )
            hidden = batch.spread(hidden)
            mel = backbone.decode(
                hidden, batch.timing, batch.f0_hz, batch.frame_mask, batch.speaker, emotion
            )
            others = {**others, **(coach(batch, text) if coach else {})}
        real, mask = batch.mel[:, middle], batch.frame_mask[:, middle]
        # Poisson's deviance, so that predicted lengths are right on average and may be 0.
        log_frames = predicted.log_frames.clamp(max=5) - batch.stretch.log()
        deviance = log_frames.exp() - frames - frames * (log_frames - frames.clamp(min=1).log())
        pitch = batch.pitch - batch.excess_height
        losses = {
            "mel": masked_mean((mel - real).abs(), mask),
            "pitch": masked_mean((predicted.pitch - pitch).square(), batch.token_mask),
            "energy": masked_mean((predicted.energy - batch.energy).square(), batch.token_mask),
            "duration": masked_mean(deviance, batch.token_mask),
        }
        if adversarial:
            fake = mel * mask + real * (1 - mask)
            losses |= adversary.contest(real[:JUDGED_ROWS], fake[:JUDGED_ROWS])
        weighted = [WEIGHTS[name] * loss for name, loss in losses.items() if name in WEIGHTS]
        descend(optimiser, torch.stack([*weighted, *others.values()]).sum(), max_norm=1.0)
        return {**losses, **others}

    modules = [backbone, adversary.patches, *helpers]
    trainer.fit(phase, share, modules, [optimiser, adversary.optimiser], step)
