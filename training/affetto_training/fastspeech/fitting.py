"""FastSpeech 2's losses, with an adversarial one against the blur that L1 leaves in a mel."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from affetto_models.checkpoint import load_checkpoint
from affetto_models.shared.fastspeech.backbone import Backbone, Variances
from affetto_models.shared.fastspeech.config import SIZES, BackboneConfig
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import sha256_of
from affetto_training.corpus.features import audio_key
from affetto_training.discriminators import MelAdversary
from affetto_training.fastspeech.batches import SHARES, Batch, Batches
from affetto_training.fastspeech.examples import Corpus, prepare
from affetto_training.fastspeech.melodies import Melodies, Melody
from affetto_training.fastspeech.rehearsal import Rehearsal
from affetto_training.job import Job
from affetto_training.muon import muon
from affetto_training.trainer import Losses, Trainer, masked_mean, optimise

BATCH, MELODIES = 14, 10
FIRST_JUDGED, JUDGED_ROWS = 2, 6
MAX_TOKEN_FRAMES = 40
COLOUR_WIDTH = SIZES["compact"].colour_width
TEXT_DROPOUT = 0.1
REHEARSING_RATE = 0.6
"""The share of the learning rate at which a model trains while it keeps its voices."""
WEIGHTS = {
    "mel": 1.0,
    "pitch": 0.15,
    "energy": 0.15,
    "duration": 0.15,
    "taught_pitch": 0.35,
    "taught_duration": 0.2,
    "adversarial": 0.08,
    "feature_matching": 0.8,
}

Emotion = Callable[[Batch, Tensor], tuple[Tensor, Losses]]
"""This goes from a batch and its encoded text to the backbone's emotion input, with any weighted
losses.
"""


def start(job: Job, trainer: Trainer, *options: str) -> tuple[Corpus, BackboneConfig]:
    job.take("size", "scale", "init", *options)
    if job.rehearse and not job.init:
        raise InvalidArgumentError("--rehearse needs the checkpoint to keep, as --init")
    recordings = job.recordings()
    sizes = _source(job.init)[0].sizes if job.init else SIZES[job.size or "compact"]
    colour = {"colour_width": sizes.colour_width or COLOUR_WIDTH, "deepest_cut": None}
    sizes = sizes.model_copy(update=colour)
    labels = sorted({(r.speaker, r.emotion) for r in recordings})
    trainer.claim(
        {"corpus": audio_key(recordings), "labels": labels, "size": sizes.model_dump()}
        | {"--rehearse": list(map(sha256_of, job.rehearse or ()))}
        | job.starting_weights()
    )
    if job.rehearse and job.init:
        rehearsal = Rehearsal(job.init)
        corpus = rehearsal.join(prepare(recordings, rehearsal.mean_log_f0), job.rehearse)
    else:
        corpus = prepare(recordings)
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
            hears_emotion = "emotion" in name and name.endswith("weight")
            if not hears_emotion and name not in ("speakers.weight", "mean_log_f0"):
                state[name] = tensors.get(f"backbone.{name}", state[name])
        known = dict(
            zip(config.inventory.speakers, tensors["backbone.speakers.weight"], strict=True)
        )
        for row, speaker in enumerate(corpus.inventory.speakers):
            if speaker in known:
                state["speakers.weight"][row] = known[speaker]
    backbone.load_state_dict(state | {"mean_log_f0": torch.from_numpy(corpus.mean_log_f0)})


def _deviance(log_frames: Tensor, counts: Tensor) -> Tensor:
    """Poisson's, so that predicted lengths are right on average and may be 0."""
    frames, log_frames = counts[..., None].clamp(max=MAX_TOKEN_FRAMES), log_frames.clamp(max=5)
    return log_frames.exp() - frames - frames * (log_frames - frames.clamp(min=1).log())


def _taught(backbone: Backbone, melody: Melody) -> Losses:
    speaker, ids, mask, counts, pitch = melody
    neutral = mask.new_zeros(1, 1, backbone.emotion_in.in_features)
    predicted = backbone.predict(backbone.encode(ids, mask), mask, speaker, neutral)
    return {
        "taught_pitch": masked_mean((predicted.pitch - pitch).square(), mask),
        "taught_duration": masked_mean(_deviance(predicted.log_frames, counts), mask),
    }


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
    shares: Sequence[float] = SHARES,
    optimiser: torch.optim.Optimizer | None = None,
) -> None:
    """Train `backbone` and the `helpers` behind `emotion_of`, or only what `optimiser` holds."""
    batches = trainer.feed(Batches(corpus, backbone.reach_frames, shares).draw, BATCH)
    melodies = trainer.feed(known.draw, MELODIES) if (known := Melodies(corpus)) else None
    adversary, scale = MelAdversary(trainer), trainer.scale
    judged = slice(FIRST_JUDGED * scale, (FIRST_JUDGED + JUDGED_ROWS) * scale)
    rate *= REHEARSING_RATE if any(example.rehearsed for example in corpus.examples) else 1
    optimisers = [optimiser] if optimiser else muon(nn.ModuleList([backbone, *helpers]), rate)
    middle = slice(backbone.reach_frames, -backbone.reach_frames)

    def step() -> Losses:
        batch = next(batches)
        with trainer.autocast():
            text = nn.functional.dropout(backbone.encode(batch.ids, batch.token_mask), TEXT_DROPOUT)
            emotion, others = emotion_of(batch, text)
            given = Variances(batch.pitch, batch.energy, batch.counts)
            hidden, predicted = backbone.adapt(
                text, batch.token_mask, batch.speaker, emotion, given
            )
            hidden = batch.spread(hidden)
            mel = backbone.decode(
                hidden, batch.timing, batch.f0_hz, batch.frame_mask, batch.speaker, emotion
            )
            taught = _taught(backbone, next(melodies)) if melodies else {}
        real, mask = batch.mel[:, middle], batch.frame_mask[:, middle]
        deviance = _deviance(predicted.log_frames, batch.counts)
        own = batch.token_mask * batch.natural
        losses = {
            "mel": masked_mean((mel - real).abs(), mask),
            "pitch": masked_mean((predicted.pitch - batch.pitch).square(), own),
            "energy": masked_mean((predicted.energy - batch.energy).square(), batch.token_mask),
            "duration": masked_mean(deviance, own),
            **taught,
        }
        if adversarial:
            fake = mel * mask + real * (1 - mask)
            losses |= adversary.adversarial_losses(real[judged], fake[judged])
        weighted = [WEIGHTS[name] * loss for name, loss in losses.items() if name in WEIGHTS]
        loss = torch.stack([*weighted, *others.values()]).sum()
        optimise(optimisers, loss, max_norm=1.0)
        return {**losses, **others}

    modules = [backbone, adversary.patches, *helpers]
    trainer.fit(phase, share, modules, [*optimisers, adversary.optimiser], step)
