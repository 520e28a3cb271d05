"""DiffEmotionVC: rebuild each excerpt from its parts, and recast some in another emotion."""

import dataclasses
import math
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, normalize

from affetto_models.diff_emotion_vc.config import SIZES, DiffEmotionConfig, HubConfig
from affetto_models.diff_emotion_vc.diffusion import RESIDUAL_SCALE
from affetto_models.diff_emotion_vc.hub import hub_width
from affetto_models.diff_emotion_vc.model import DiffEmotionVc
from affetto_models.fastspeech.backbone import PITCH_UNIT
from affetto_models.resemblyzer import Resemblyzer
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.speaker import partials
from affetto_training.corpus.features import audio_key
from affetto_training.diff_emotion_vc.batches import Batches, Sources
from affetto_training.diff_emotion_vc.features import choose, load_features
from affetto_training.diff_emotion_vc.losses import Heads, orthogonality
from affetto_training.ear import Ear, train_ear
from affetto_training.fastspeech.examples import Corpus, prepare
from affetto_training.job import Job
from affetto_training.trainer import Losses, Trainer, descend, masked_mean, muon

BATCH, RECAST_ROWS, RECAST_AFTER = 12, 8, 0.2
SECONDS_EACH, VOICES_EACH = 150, 6
NAMED_SHARE, STRENGTH, VOICE_NOISE = 0.2, 1.15, 0.02
MAX_BLUR = 0.45
WEIGHTS = {
    "draft": 1.0,
    "diffusion": 0.3,
    "speaker": 0.01,
    "emotion": 0.1,
    "contrast": 0.05,
    "orthogonality": 0.05,
    "height": 0.03,
}


def _voices(corpus: Corpus) -> list[Tensor]:
    """Training gives each excerpt another recording's embedding, so that it tells only of who."""
    network, own = Resemblyzer(), defaultdict[int, list[Tensor]](list)
    for index in torch.randperm(len(corpus.examples)).tolist():
        example = corpus.examples[index]
        if len(own[example.speaker]) < VOICES_EACH:
            rows = partials(example.clip.samples.astype(np.float32))[:3]
            own[example.speaker].append(normalize(network(torch.from_numpy(rows)).mean(0), dim=0))
    speakers = range(len(corpus.inventory.speakers))
    return [torch.stack(own[s]) if own[s] else torch.empty(0) for s in speakers]


class Objective:
    def __init__(self, model: DiffEmotionVc, corpus: Corpus, batches: Batches, ear: Ear) -> None:
        self._model, self._batches, self._ear = model, batches, ear
        inventory = corpus.inventory
        self.heads = Heads(
            model.config.sizes.width, len(inventory.speakers), len(inventory.emotions)
        )
        self._mean_log_f0 = ear.mean_mel.new_tensor(corpus.mean_log_f0)

    def __call__(self, recast: bool) -> tuple[Losses, Losses]:
        """The losses that `WEIGHTS` applies to, and the ear's, which come weighted."""
        model, sources = self._model, self._batches.sources(BATCH)
        speech = sources.speech
        labels = torch.cat([speech.emotion, self._batches.emotions(RECAST_ROWS)])
        references = self._batches.references(labels)
        emotion = model.emotion_encoder(references.features, references.mask)
        # A named emotion is the utterance's token alone.
        named = torch.rand_like(labels.float()) < NAMED_SHARE
        lengths = 1 + references.mask.sum(dim=(1, 2)).long() * ~named
        content = model.content_encoder(sources.content)
        voice = model.speaker_encoder(sources.voice + VOICE_NOISE * torch.randn_like(sources.voice))
        height = model.melody.height(emotion[:, 0]).float()

        fused = model.fuse(content, emotion[:BATCH], lengths[:BATCH], voice)
        hidden, draft = model.drafter(fused, speech.f0_hz, speech.mask)
        missed = speech.mel - self._ear.mean_mel[speech.speaker, None] - draft
        x_0, angle = missed.detach() / RESIDUAL_SCALE, torch.rand_like(draft[:, :1, :1])
        angle = (0.1 + 0.9 * angle) * math.pi / 2
        x_t = angle.cos() * x_0 + angle.sin() * torch.randn_like(x_0)
        condition = model.denoiser.condition(hidden.detach(), draft.detach())
        error = (model.denoiser(x_t, angle, condition, speech.mask) - x_0) / angle.sin()
        losses = {
            "draft": masked_mean(missed.abs(), speech.mask),
            "diffusion": masked_mean(error.square(), speech.mask),
            "orthogonality": orthogonality(content.mean(dim=1), emotion[:BATCH, 0], voice[:, 0]),
            "height": mse_loss(height, references.height),
            **self.heads(voice[:, 0], speech.speaker, emotion[:, 0], labels),
        }
        if not recast:
            return losses, {}
        parts = (x[BATCH:].detach() for x in (emotion, lengths, height, labels))
        return losses, self._recast(sources, content[:RECAST_ROWS], voice[:RECAST_ROWS], *parts)

    def _recast(self, sources: Sources, content: Tensor, voice: Tensor, *parts: Tensor) -> Losses:
        model, (emotion, lengths, height, labels) = self._model, parts
        speech, contour = sources.speech.head(RECAST_ROWS), sources.contour[:RECAST_ROWS]
        # The encoder knows these references. A stranger's will lie between the emotions.
        emotion = emotion.lerp(emotion.roll(1, 0), MAX_BLUR * torch.rand_like(emotion[:, :1, :1]))
        log_f0 = model.melody(contour, emotion[:, :1], speech.mask)
        log_f0 = log_f0 + self._mean_log_f0[speech.speaker, None] + height * PITCH_UNIT
        fused = model.fuse(content, emotion, lengths, voice)
        _, draft = model.drafter(fused, log_f0.detach().exp(), speech.mask)
        mel = draft + self._ear.mean_mel[speech.speaker, None]
        return self._ear.critique(
            speech, mel, log_f0, labels, STRENGTH * (labels > 0), outright=True
        )


def _config(job: Job, corpus: Corpus) -> DiffEmotionConfig:
    hub = HubConfig(model=job.hub, width=hub_width(job.hub)) if job.hub else HubConfig()
    if job.layers:
        hub = hub.model_copy(
            update={"content_layer": job.layers[0], "emotion_layer": job.layers[-1]}
        )
    sizes = SIZES[job.size or "compact"]
    return DiffEmotionConfig(sizes=sizes, hub=hub, emotions=corpus.inventory.emotions)


def train(job: Job, trainer: Trainer) -> None:
    job.take("size", "hub", "layers", "no_orthogonality")
    recordings = job.recordings()
    whole = prepare(recordings)
    if not whole.actors:
        raise InvalidArgumentError(
            "diff_emotion_vc needs emotional recordings; add a --corpus such as CREMA-D or ESD"
        )
    config = _config(job, whole)
    weights = WEIGHTS | ({"orthogonality": 0.0} if job.no_orthogonality else {})
    trainer.claim({"corpus": audio_key(recordings), "size": config.model_dump(), "loss": weights})
    chosen = choose([example.clip for example in whole.examples], SECONDS_EACH)
    corpus = dataclasses.replace(whole, examples=[whole.examples[index] for index in chosen])
    features = load_features([example.clip for example in corpus.examples], config.hub, trainer)
    batches = Batches(
        corpus, features, trainer.cached("voices", lambda: _voices(corpus)), trainer.device
    )
    model = DiffEmotionVc(config).to(trainer.device)
    objective = Objective(model, corpus, batches, train_ear(trainer, 0.1, whole))
    modules = torch.nn.ModuleList([model, objective.heads.to(trainer.device)])
    optimisers = muon(modules, 2e-3)

    def step() -> Losses:
        with trainer.autocast():
            losses, critique = objective(trainer.progress >= RECAST_AFTER)
        weighted = [weights[name] * loss for name, loss in losses.items()]
        descend(optimisers, torch.stack([*weighted, *critique.values()]).sum(), max_norm=1.0)
        return {**losses, **critique}

    trainer.fit("converter", 0.9, [modules], optimisers, step)
    with torch.no_grad():
        for label, prototype in enumerate(model.emotion_prototypes):
            some = batches.references(torch.full((128,), label))
            prototype.copy_(model.emotion_encoder(some.features, some.mask)[:, 0].mean(dim=0))
    model.save(job.checkpoint)
