"""DiEmo-TTS: cluster the emotions, distil the emotion encoder, then train the backbone on it."""

import logging

import numpy as np
import torch
from torch import Tensor

from affetto_models.diemo_tts.model import DiemoTts, EmotionEncoder
from affetto_spec.errors import InvalidArgumentError
from affetto_training.diemo_tts.attributes import predict_attributes
from affetto_training.diemo_tts.clusters import cluster_emotions
from affetto_training.diemo_tts.dino import fit_emotion_encoder
from affetto_training.fastspeech.batches import Batch
from affetto_training.fastspeech.examples import Corpus
from affetto_training.fastspeech.fitting import fit_backbone, initialise, start
from affetto_training.job import Job
from affetto_training.trainer import Losses, Trainer

log = logging.getLogger(__name__)

EMBEDDED_FRAMES, EMBEDDING_BATCH = 192, 32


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
    corpus, config = start(job, trainer)
    if not corpus.actors:
        raise InvalidArgumentError(
            "diemo_tts needs emotional recordings; add a --corpus such as CREMA-D or ESD"
        )
    model = DiemoTts(config)
    initialise(model.backbone, corpus, job.init)
    model.to(trainer.device)
    clusters, attributes = (x.numpy() for x in trainer.cached("clusters", lambda: _cluster(corpus)))
    fit_emotion_encoder(trainer, 0.25, model.emotion_encoder, corpus, clusters, attributes)
    embeddings = trainer.cached(
        "embeddings", lambda: _embed(trainer, model.emotion_encoder, corpus)
    )
    convincing = torch.tensor([example.convincing for example in corpus.examples])
    labels = torch.tensor([example.emotion for example in corpus.examples])
    for k, prototype in enumerate(model.emotion_prototypes):
        weights = (labels == k) * (convincing + 1e-3)
        prototype.copy_(torch.nn.functional.normalize(weights @ embeddings, dim=0))

    def embedded(batch: Batch, _: Tensor) -> tuple[Tensor, Losses]:
        return model.condition(embeddings[batch.indices].to(trainer.device)), {}

    fit_backbone(trainer, "speech", 0.45, 1.2e-3, corpus, model.backbone, embedded)
    fit_backbone(
        trainer, "adversarial", 0.3, 4e-4, corpus, model.backbone, embedded, adversarial=True
    )
    model.save(job.checkpoint)
