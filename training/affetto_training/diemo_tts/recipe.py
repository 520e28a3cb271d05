"""DiEmo-TTS: cluster the emotions, distil the emotion encoder, then train the backbone on it."""

import logging
from functools import partial

import numpy as np
import torch
from torch import Tensor

from affetto_models.diemo_tts.model import DiemoTts, EmotionEncoder
from affetto_spec.errors import InvalidArgumentError
from affetto_training.diemo_tts.attributes import predict_attributes
from affetto_training.diemo_tts.clusters import cluster_emotions
from affetto_training.diemo_tts.dino import fit_emotion_encoder
from affetto_training.diemo_tts.sharpening import sharpen, spread_means, temper
from affetto_training.directions import DIEMO_TTS
from affetto_training.ear import train_ear
from affetto_training.fastspeech.batches import Batch
from affetto_training.fastspeech.coaching import Coach, Part
from affetto_training.fastspeech.examples import Corpus
from affetto_training.fastspeech.fitting import fit_backbone, initialise, start
from affetto_training.job import Job
from affetto_training.trainer import Losses, Trainer

log = logging.getLogger(__name__)

EMBEDDED_FRAMES, EMBEDDING_BATCH = 192, 32
STRENGTH, MAX_BLUR = 0.9, 0.4


def _cluster(corpus: Corpus) -> tuple[Tensor, Tensor]:
    attributes = predict_attributes(corpus)
    speakers = np.array([example.speaker for example in corpus.examples])
    clusters = cluster_emotions(attributes, speakers, corpus.actors)
    for k, name in enumerate(corpus.inventory.emotions):
        rows = [e.emotion == k and e.speaker in corpus.actors for e in corpus.examples]
        log.info("clusters of %s: %s", name, np.bincount(clusters[rows]).tolist())
    return torch.from_numpy(clusters), torch.from_numpy(attributes)


@torch.no_grad()
def _embed(trainer: Trainer, encoder: EmotionEncoder, corpus: Corpus) -> Tensor:
    """E_emo of each example, from a fixed crop at its start."""
    frames, parts = np.arange(EMBEDDED_FRAMES), []
    for first in range(0, len(corpus.examples), EMBEDDING_BATCH):
        examples = corpus.examples[first : first + EMBEDDING_BATCH]
        mel = np.stack([example.mel(frames) for example in examples])
        mask = np.stack([frames < example.counts.sum() for example in examples])[..., None]
        with trainer.autocast():
            inputs = (torch.tensor(x, device=trainer.device).float() for x in (mel, mask))
            parts.append(encoder(*inputs).cpu())
    return torch.cat(parts)


def train(job: Job, trainer: Trainer) -> None:
    corpus, config = start(job, trainer, DIEMO_TTS)
    if not corpus.actors:
        raise InvalidArgumentError(
            "diemo_tts needs emotional recordings; add a --corpus such as CREMA-D or ESD"
        )
    model = DiemoTts(config)
    initialise(model.backbone, corpus, job.init)
    model.to(trainer.device)
    clusters, attributes = (x.numpy() for x in trainer.cached("clusters", lambda: _cluster(corpus)))
    encoder = model.emotion_encoder
    fit_emotion_encoder(trainer, 0.08, encoder, corpus, clusters, attributes)
    distilled = trainer.cached("distilled", lambda: _embed(trainer, encoder, corpus))
    model.emotion_prototypes.copy_(spread_means(corpus, distilled))
    sharpen(trainer, 0.04, model, corpus, distilled)
    embeddings = trainer.cached("sharpened", lambda: _embed(trainer, encoder, corpus))
    convincing = torch.tensor([example.convincing for example in corpus.examples])
    labels = torch.tensor([example.emotion for example in corpus.examples])

    def embedded(batch: Batch, _: Tensor) -> tuple[Tensor, Losses]:
        return model.condition(embeddings[batch.indices].to(trainer.device)), {}

    acts = torch.tensor([example.speaker in corpus.actors for example in corpus.examples])
    members = (labels == torch.arange(len(model.emotion_prototypes))[:, None]) * acts
    chances = members * (convincing + 1e-3)
    chances = (chances / chances.sum(dim=1, keepdim=True).clamp(min=1e-6)).sum(dim=0)

    def cast(rows: int) -> Part:
        drawn = torch.multinomial(chances, rows, replacement=True)
        # The encoder knows these recordings. A stranger's will have some of another emotion.
        blurred = embeddings[drawn].lerp(embeddings[drawn.roll(1)], MAX_BLUR * torch.rand(rows, 1))
        condition = model.condition(torch.nn.functional.normalize(blurred).to(trainer.device))
        emotion = labels[drawn].to(trainer.device)
        return Part(condition, emotion, STRENGTH * (emotion > 0))

    fit = partial(
        fit_backbone, trainer, corpus=corpus, backbone=model.backbone, emotion_of=embedded
    )
    fit("speech", 0.18, 1.2e-3)
    fit("adversarial", 0.08, 4e-4, adversarial=True)
    coach = Coach(train_ear(trainer, 0.07, corpus), model.backbone, cast)
    fit("coached", 0.55, 9e-4, adversarial=True, coach=coach)
    temper(model, corpus, embeddings)
    model.save(job.checkpoint)
