"""DiffEmotionVC: the converter, then the named emotions, and the probes of a reference."""

import dataclasses
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from affetto_models.pipelines.diff_emotion_vc.config import SIZES, DiffEmotionConfig, HubConfig
from affetto_models.pipelines.diff_emotion_vc.hub import hub_width
from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc
from affetto_models.shared.resemblyzer import Resemblyzer
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.speaker import partials
from affetto_training.corpus.features import audio_key
from affetto_training.diff_emotion_vc.batches import Batches
from affetto_training.diff_emotion_vc.features import choose, load_features
from affetto_training.diff_emotion_vc.naming import name_emotions
from affetto_training.diff_emotion_vc.objective import Objective
from affetto_training.diff_emotion_vc.probes import (
    corpus_rows,
    fit_probes,
    list_references,
    reference_rows,
)
from affetto_training.discriminators import MelAdversary
from affetto_training.fastspeech.examples import Corpus, prepare
from affetto_training.job import Job
from affetto_training.muon import muon
from affetto_training.trainer import Losses, Trainer, optimise

JUDGED_AFTER = 0.2
GUIDANCE = 2.0
"""What the decoder learns is the mean of many takes' changes, which is weaker than any of them."""
SECONDS_EACH, VOICES_EACH = 150, 6
WEIGHTS = {
    "draft": 1.0,
    "diffusion": 0.3,
    "speaker": 0.01,
    "emotion": 0.1,
    "contrast": 0.05,
    "orthogonality": 0.05,
    "height": 0.03,
    "melody": 0.1,
    "adversarial": 0.1,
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


def _config(job: Job, corpus: Corpus) -> DiffEmotionConfig:
    if job.init:
        config = DiffEmotionVc.load(job.init).config
        if job.hub or job.layers or config.emotions != corpus.inventory.emotions:
            raise InvalidArgumentError(
                "--init keeps its hub model and its emotions, which are "
                f"{', '.join(config.emotions)}"
            )
        return config.model_copy(update={"guidance": GUIDANCE})
    hub = HubConfig(model=job.hub, width=hub_width(job.hub)) if job.hub else HubConfig()
    if job.layers:
        hub = hub.model_copy(
            update={"content_layer": job.layers[0], "emotion_layer": job.layers[-1]}
        )
    sizes = SIZES[job.size or "compact"]
    return DiffEmotionConfig(
        sizes=sizes, hub=hub, emotions=corpus.inventory.emotions, guidance=GUIDANCE
    )


def train(job: Job, trainer: Trainer) -> None:
    job.take("size", "init", "hub", "layers", "no_orthogonality", "references")
    recordings = job.recordings()
    whole = prepare(recordings)
    if not whole.actors:
        raise InvalidArgumentError(
            "diff_emotion_vc needs emotional recordings; add a --corpus such as CREMA-D or ESD"
        )
    config = _config(job, whole)
    references = list_references(job.references, config.emotions) if job.references else []
    weights = WEIGHTS | ({"orthogonality": 0.0} if job.no_orthogonality else {})
    trainer.claim(
        {"corpus": audio_key(recordings), "size": config.model_dump(), "loss": weights}
        | job.starting_weights()
    )
    chosen = choose([example.clip for example in whole.examples], SECONDS_EACH)
    corpus = dataclasses.replace(whole, examples=[whole.examples[index] for index in chosen])
    features = load_features([example.clip for example in corpus.examples], config.hub, trainer)
    batches = Batches(
        corpus, features, trainer.cached("voices", lambda: _voices(corpus)), trainer.device
    )
    model = DiffEmotionVc(config).to(trainer.device)
    if job.init:
        model.load_state_dict(DiffEmotionVc.load(job.init).state_dict())
    adversary, judged_after = MelAdversary(trainer), 0 if job.init else JUDGED_AFTER
    objective = Objective(model, corpus, batches, adversary)
    modules = torch.nn.ModuleList([model, objective.heads.to(trainer.device)])
    optimisers = muon(modules, 4e-4 if job.init else 2e-3)

    def step() -> Losses:
        with trainer.autocast():
            losses = objective(trainer.progress >= judged_after)
        weighted = [weights[name] * loss for name, loss in losses.items() if name in weights]
        optimise(optimisers, torch.stack(weighted).sum(), max_norm=1.0)
        return losses

    trainer.fit(
        "converter", 1, [modules, adversary.patches], [*optimisers, adversary.optimiser], step
    )
    name_emotions(model, corpus, batches)
    rows = corpus_rows(corpus, features) + reference_rows(references, config, trainer)
    fit_probes(model, corpus, rows)
    model.save(job.checkpoint)
