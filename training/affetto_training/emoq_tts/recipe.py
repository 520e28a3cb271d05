"""EmoQ-TTS's two stages: learn emotion features beside the backbone, then quantise them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from affetto_models.pipelines.emoq_tts.model import EmoqConfig, EmoqTts
from affetto_models.pipelines.emoq_tts.reference import ReferenceEncoder
from affetto_models.shared.fastspeech.backbone import PITCH_UNIT
from affetto_spec.arrays import excerpt
from affetto_spec.errors import InvalidArgumentError
from affetto_training.emoq_tts.extension import extend
from affetto_training.emoq_tts.intensity import (
    embedding_table,
    intensities,
    through_neutral,
    whiten,
)
from affetto_training.fastspeech.batches import TOKENS, UNCONVINCING_WEIGHT, Batch
from affetto_training.fastspeech.examples import Corpus, Example
from affetto_training.fastspeech.fitting import fit_backbone, initialise, start
from affetto_training.job import Job
from affetto_training.trainer import Losses, Trainer, masked_mean

EMOTION_WEIGHT, PHONEME_WEIGHT, PROSODY_WEIGHT, INTENSITY_WEIGHT = 0.3, 0.05, 0.05, 0.3
BLEND_FRAMES = 12
CERTAIN_STRENGTH = 1.3
"""A weaker recording's label is partly neutral, so that the features keep its strength."""
EMBEDDED_ROWS, MAX_NEUTRALS = 48, 1500
FEATURE_SHARES = (0.55, 0.03, 0.42, 0.2)


class Features:
    """This is the reference encoder, fed relative to each speaker so that it cannot learn who
    speaks.
    """

    def __init__(self, corpus: Corpus, config: EmoqConfig, device: torch.device) -> None:
        self.encoder, self._device = ReferenceEncoder(config).to(device), device
        self._mean_mel = torch.from_numpy(corpus.mean_mel).to(device)
        self._mean_log_f0 = torch.from_numpy(corpus.mean_log_f0).to(device)
        actors = [speaker in corpus.actors for speaker in range(len(corpus.mean_log_f0))]
        self._acts = torch.tensor(actors, device=device)

    def _embed(self, mel: Tensor, f0_hz: Tensor, owners: Tensor, speaker: Tensor) -> Tensor:
        pitch = (f0_hz.log() - self._mean_log_f0[speaker, None]) / PITCH_UNIT
        embeddings: Tensor = self.encoder(mel - self._mean_mel[speaker, None], pitch, owners)
        return embeddings

    def of_batch(self, batch: Batch, _: Tensor) -> tuple[Tensor, Losses]:
        """H_E and the auxiliary losses. Tokens with no frame in the excerpt get the row's mean."""
        owners = (one_hot(batch.owner, TOKENS) * batch.frame_mask).mT
        embeddings = self._embed(batch.mel, batch.f0_hz, owners, batch.speaker)
        heard = (owners.sum(dim=2) > 0).float()
        guess = self.encoder.auxiliary(embeddings)
        named, neutral = (
            one_hot(k, guess.emotion_logits.shape[2]).float()
            for k in (batch.emotion, 0 * batch.emotion)
        )
        labels = neutral.lerp(named, (batch.strength[:, None] / CERTAIN_STRENGTH).clamp(max=1))
        labels = labels[..., None].expand(-1, -1, TOKENS)
        emotion = cross_entropy(guess.emotion_logits.mT, labels, reduction="none")
        phoneme = cross_entropy(guess.phoneme_logits.mT, batch.ids, reduction="none")
        pitch, energy = guess.pitch - batch.pitch.mean(dim=2), guess.energy - batch.energy[..., 0]
        # Readers are all neutral, so with them the classifier could go by the room alone.
        acted = heard * self._acts[batch.speaker, None]
        losses = {
            "emotion": EMOTION_WEIGHT * masked_mean(emotion, acted),
            "phoneme": PHONEME_WEIGHT * masked_mean(phoneme, heard),
            "auxiliary": PROSODY_WEIGHT * masked_mean(pitch.square() + energy.square(), heard),
        }
        mean = embeddings.sum(dim=1, keepdim=True) / heard.sum(dim=1).clamp(min=1)[:, None, None]
        return embeddings + mean * (1 - heard[..., None]), losses

    @torch.no_grad()
    def of_examples(self, examples: Sequence[Example]) -> list[Tensor]:
        """Return H_E of each example's sounds, each blended with its neighbours'.

        Alone, the shortest tokens have the noisiest embeddings and fill the top levels, so that
        full intensity would come to mean haste.
        """
        frames = np.arange(-(-max(e.counts.sum() for e in examples) // 64) * 64)
        tokens = 0, max(len(e.ids) for e in examples)
        rows = [
            (
                e.mel(frames),
                e.f0_hz(frames),
                excerpt(e.counts, *tokens),
                excerpt(e.sounds, *tokens),
                e.speaker,
            )
            for e in examples
        ]
        mel, f0_hz, counts, sounds, speaker = (
            torch.tensor(np.stack(column), device=self._device)
            for column in zip(*rows, strict=True)
        )
        ends, at = counts.cumsum(dim=1)[..., None], counts.new_tensor(frames)
        owners = ((ends - counts[..., None] <= at) & (at < ends)).float()
        centres = ends - counts[..., None] / 2
        weights = (-0.5 * ((centres - centres.mT) / BLEND_FRAMES) ** 2).exp() * (counts * sounds)[
            :, None
        ]
        weights /= weights.sum(dim=2, keepdim=True) + 1e-12
        blended = weights @ self._embed(mel, f0_hz, owners, speaker)
        return list(blended[sounds].cpu().split(sounds.sum(dim=1).tolist()))


def _quantise(corpus: Corpus, features: Features, levels: int) -> tuple[Tensor, list[Tensor]]:
    """Return the intensity table, relative to neutral, and every token's intensity."""
    examples = corpus.examples
    scalars = [torch.zeros(len(example.ids)) for example in examples]
    sounds = [torch.from_numpy(e.sounds) for e in examples]
    emotions = range(len(corpus.inventory.emotions))
    table = torch.zeros(len(emotions), levels, features.encoder.out.out_features)
    if not corpus.actors:
        return table, scalars
    acted = [i for i, e in enumerate(examples) if e.speaker in corpus.actors and not e.rehearsed]
    members = [[i for i in acted if examples[i].emotion == k] for k in emotions]
    if not members[0]:
        raise InvalidArgumentError("no speaker with emotional recordings also has neutral ones")
    members[0] = members[0][:: -(-len(members[0]) // MAX_NEUTRALS)]
    order = sorted((i for group in members for i in group), key=lambda i: examples[i].counts.sum())
    heard: dict[int, Tensor] = {}
    for rows in (order[at : at + EMBEDDED_ROWS] for at in range(0, len(order), EMBEDDED_ROWS)):
        heard.update(zip(rows, features.of_examples([examples[i] for i in rows]), strict=True))
    neutral, *others = (torch.cat([heard[i] for i in group]) for group in members)
    for k, embeddings in enumerate(others, 1):
        intensity, kept = intensities(embeddings, neutral)
        table[k] = embedding_table(embeddings[kept], intensity[kept], levels) - neutral.mean(0)
        parts = intensity.split([int(sounds[i].sum()) for i in members[k]])
        for i, part in zip(members[k], parts, strict=True):
            # Stress marks, spaces and pauses take the intensity of the sounds around them.
            filled = np.interp(np.arange(len(sounds[i])), np.flatnonzero(sounds[i]), part)
            scalars[i] = torch.from_numpy(filled).float()
    return table, scalars


def train(job: Job, trainer: Trainer) -> None:
    if job.only_emotions and not job.init:
        raise InvalidArgumentError("--only-emotions needs the checkpoint to add them to, as --init")
    corpus, shared = start(job, trainer, "only_emotions" if job.only_emotions else "rehearse")
    if job.only_emotions and job.init:
        if not corpus.actors:
            raise InvalidArgumentError("--only-emotions needs emotional recordings in --corpus")
        extend(job.init, corpus, trainer).save(job.checkpoint)
        return
    model = EmoqTts(EmoqConfig(**dict(shared)))
    backbone, renderer = model.backbone, model.emotion_renderer
    initialise(backbone, corpus, job.init)
    model.to(trainer.device)
    features = Features(corpus, model.config, trainer.device)
    fit = partial(fit_backbone, trainer, corpus=corpus, backbone=backbone)
    helpers = [features.encoder]
    fit(
        "features",
        0.14,
        1.5e-3,
        emotion_of=features.of_batch,
        helpers=helpers,
        shares=FEATURE_SHARES,
    )
    table, scalars = trainer.cached(
        "intensities", lambda: _quantise(corpus, features, model.config.levels)
    )
    renderer.table.copy_(whiten(table))
    targets = [scalar.numpy() for scalar in scalars]

    def rendered(batch: Batch, text: Tensor) -> tuple[Tensor, Losses]:
        intensity = batch.tokens_of(targets)
        error = renderer.predict(text.detach(), batch.token_mask, batch.emotion) - intensity
        # Batches favour convincing clips; undo that, or the default would be an actor's loudest.
        rows = [UNCONVINCING_WEIGHT if corpus.examples[i].convincing else 1 for i in batch.indices]
        counted = (batch.emotion > 0) * torch.tensor(rows, device=text.device)
        loss = masked_mean(error.abs(), batch.token_mask[..., 0] * counted[:, None])
        return renderer(batch.emotion, intensity), {"intensity": INTENSITY_WEIGHT * loss}

    fit = partial(fit, emotion_of=rendered, helpers=[renderer])
    fit("quantised", 0.46, 1.5e-3)
    fit("adversarial", 0.4, 6e-4, adversarial=True)
    tokens = (
        torch.cat([x for x, e in zip(scalars, corpus.examples, strict=True) if e.emotion == k])
        for k in range(len(table))
    )
    usual = torch.stack([own.median() for own in tokens])
    renderer.table.copy_(through_neutral(renderer.table, usual.to(trainer.device)))
    model.save(job.checkpoint)
