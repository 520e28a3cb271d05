"""DiEmo-TTS: the backbone learns to speak each emotion, and the encoder to hear it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from affetto_models.pipelines.diemo_tts.config import DiemoConfig, ListenerConfig
from affetto_models.pipelines.diemo_tts.listener import Listener, Student
from affetto_models.pipelines.diemo_tts.model import DiemoTts
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.features import audio_key
from affetto_training.corpus.layouts import Recording, list_corpus
from affetto_training.diemo_tts.dino import distil
from affetto_training.diemo_tts.naming import learn_names
from affetto_training.diemo_tts.views import Views, listen
from affetto_training.fastspeech.batches import Batch
from affetto_training.fastspeech.fitting import fit_backbone, initialise, start
from affetto_training.job import Job
from affetto_training.trainer import Losses, Trainer

PROTOTYPE_LENGTH, BLUR = 2.0, 0.06
"""The length of an emotion's embedding, and the spread of the other emotions that are mixed into
it in training, as they are in a stranger's reference.
"""


def prototypes(emotions: int, width: int) -> Tensor:
    """Return 0 for neutral, and for the others directions that are as far apart as they can be."""
    axes = nn.init.orthogonal_(
        torch.empty(emotions - 1, width), 1, torch.Generator().manual_seed(0)
    )
    return torch.cat([torch.zeros(1, width), PROTOTYPE_LENGTH * normalize(axes)])


def fit_student(trainer: Trainer, share: float, student: Student, views: Views) -> None:
    spread, centre = torch.std_mean(views.features.flatten(0, 1), dim=0)
    student.centre.copy_(centre)
    student.scale.copy_(spread + 1e-3)
    distil(trainer, 0.4 * share, student, views)
    learn_names(trainer, 0.6 * share, student, views)


def _encoder_of(path: Path, emotions: Sequence[str]) -> nn.Module:
    model = DiemoTts.load(path)
    if not model.config.listener or model.config.inventory.emotions != emotions:
        raise InvalidArgumentError(
            f"--encoder takes a checkpoint from this recipe, with the corpus's emotions, which "
            f"are {', '.join(emotions)}; leave it out to train one"
        )
    return model.emotion_encoder


def _corpora(job: Job) -> list[list[Recording]]:
    return [list_corpus(path) for path in (*job.corpora, job.references) if path]


def _train_encoder(job: Job, trainer: Trainer, old: DiemoTts) -> None:
    """Keep a checkpoint's voices and named emotions as they are, and give it a new encoder."""
    job.take("acoustic", "references")
    heard, settings, emotions = _corpora(job), ListenerConfig(), old.config.inventory.emotions
    trainer.claim({"corpus": list(map(audio_key, heard))} | job.starting_weights())
    if not {r.emotion for corpus in heard for r in corpus} >= set(emotions):
        raise InvalidArgumentError(f"the corpora need recordings of each of {', '.join(emotions)}")
    model = DiemoTts(old.config.model_copy(update={"listener": settings}))
    model.backbone.load_state_dict(old.backbone.state_dict())
    model.emotion_prototypes.copy_(old.condition(old.emotion_prototypes)[:, 0])
    assert isinstance(model.emotion_encoder, Listener)
    student = model.emotion_encoder.student.to(trainer.device)
    fit_student(trainer, 1, student, listen(trainer, settings, heard, emotions))
    model.save(job.checkpoint)


def train(job: Job, trainer: Trainer) -> None:
    if job.acoustic:
        _train_encoder(job, trainer, DiemoTts.load(job.acoustic))
        return
    corpus, shared = start(job, trainer, "encoder", "references", "rehearse")
    if not corpus.actors:
        raise InvalidArgumentError(
            "diemo_tts needs emotional recordings; add a --corpus such as CREMA-D or ESD"
        )
    heard = _corpora(job)
    model = DiemoTts(DiemoConfig(**dict(shared), listener=ListenerConfig()))
    model.load_state_dict(model.inherited_state(), strict=False)
    initialise(model.backbone, corpus, job.init)
    model.emotion_prototypes.copy_(prototypes(*model.emotion_prototypes.shape))
    model.to(trainer.device)
    table, listener = model.emotion_prototypes, model.emotion_encoder
    assert isinstance(listener, Listener)
    emotions = corpus.inventory.emotions
    if job.encoder:
        listener.load_state_dict(_encoder_of(job.encoder, emotions).state_dict())

    def embedded(batch: Batch, _: Tensor) -> tuple[Tensor, Losses]:
        blur = BLUR * torch.rand(len(batch.indices), 1, device=table.device)
        others = blur * torch.randn(len(batch.indices), len(table), device=table.device) @ table
        return model.condition(batch.strength[:, None] * table[batch.emotion] + others), {}

    fit = partial(
        fit_backbone, trainer, corpus=corpus, backbone=model.backbone, emotion_of=embedded
    )
    fit("speech", 0.56, 1.5e-3)
    fit("adversarial", 0.4, 6e-4, adversarial=True)
    if not job.encoder:
        views = listen(trainer, listener.config, heard, emotions)
        fit_student(trainer, 0.04, listener.student, views)
    model.save(job.checkpoint)
