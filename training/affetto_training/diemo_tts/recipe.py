"""DiEmo-TTS: cluster the emotions, distil the emotion encoder, then train the backbone on it."""

import logging
from functools import partial

import numpy as np
import torch
from torch import Tensor

from affetto_models.pipelines.diemo_tts.model import DiemoTts, EmotionEncoder
from affetto_spec.errors import InvalidArgumentError
from affetto_training.diemo_tts.attributes import predict_attributes
from affetto_training.diemo_tts.clusters import cluster_emotions
from affetto_training.diemo_tts.dino import fit_emotion_encoder
from affetto_training.diemo_tts.sharpening import on_arc, sharpen, spread_means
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
    """E_emo of each acted example, from a fixed crop at its start, and 0 for the others."""
    frames = np.arange(EMBEDDED_FRAMES)
    embeddings = torch.zeros(len(corpus.examples), encoder.out.out_features)
    acted = [i for i, example in enumerate(corpus.examples) if example.speaker in corpus.actors]
    for first in range(0, len(acted), EMBEDDING_BATCH):
        examples = [corpus.examples[i] for i in acted[first : first + EMBEDDING_BATCH]]
        mel = np.stack([example.mel(frames) for example in examples])
        mask = np.stack([frames < example.counts.sum() for example in examples])[..., None]
        with trainer.autocast():
            inputs = (torch.tensor(x, device=trainer.device).float() for x in (mel, mask))
            embeddings[acted[first : first + EMBEDDING_BATCH]] = encoder(*inputs).cpu()
    return embeddings


def train(job: Job, trainer: Trainer) -> None:
    corpus, config = start(job, trainer, "encoder")
    if not corpus.actors:
        raise InvalidArgumentError(
            "diemo_tts needs emotional recordings; add a --corpus such as CREMA-D or ESD"
        )
    model = DiemoTts(config)
    initialise(model.backbone, corpus, job.init)
    model.to(trainer.device)
    encoder, strengths = model.emotion_encoder, torch.tensor([e.strength for e in corpus.examples])
    if job.encoder:
        encoder.load_state_dict(DiemoTts.load(job.encoder).emotion_encoder.state_dict())
    else:
        clusters, attributes = trainer.cached("clusters", lambda: _cluster(corpus))
        fit_emotion_encoder(trainer, 0.1, encoder, corpus, clusters.numpy(), attributes.numpy())
    distilled = trainer.cached("distilled", lambda: _embed(trainer, encoder, corpus))
    axes = spread_means(corpus, distilled).to(trainer.device)
    sharpen(trainer, 0.25 if job.encoder else 0.15, encoder, corpus, axes, strengths)
    named = torch.arange(len(axes), device=trainer.device)
    model.emotion_prototypes.copy_(on_arc(axes, named, (named > 0).float()))
    heard = trainer.cached("sharpened", lambda: _embed(trainer, encoder, corpus))
    acts = torch.tensor([example.speaker in corpus.actors for example in corpus.examples])
    embeddings = heard.where(acts[:, None], axes[0].cpu()).to(trainer.device)

    def embedded(batch: Batch, _: Tensor) -> tuple[Tensor, Losses]:
        return model.condition(embeddings[batch.indices]), {}

    fit = partial(
        fit_backbone, trainer, corpus=corpus, backbone=model.backbone, emotion_of=embedded
    )
    if not job.init:
        fit("speech", 0.4, 1.5e-3)
    fit("expressive", 0.65 if job.init else 0.25, 3e-4, adversarial=True)
    model.save(job.checkpoint)
