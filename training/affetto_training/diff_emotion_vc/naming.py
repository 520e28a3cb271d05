"""What a trained DiffEmotionVC knows of the named emotions: their tokens, prosody and probe."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn.functional import one_hot, pad

from affetto_models.pipelines.diff_emotion_vc.encoders import pool
from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc
from affetto_spec.arrays import excerpt
from affetto_spec.pipelines.diff_emotion_vc import FRAMES_PER_UNIT, STEPS_PER_UNIT
from affetto_training.diff_emotion_vc.batches import READ_REFERENCE_WEIGHT, STEP_FRAMES, Batches
from affetto_training.fastspeech.acting import survey_acting
from affetto_training.fastspeech.examples import Corpus, Example

REFERENCES, SWAPS, REGULARISATION = 256, 2, 0.001
STRENGTH_REGULARISATION = 3000.0
DECISIVENESS = 2.0
"""Scales the probe's logits, so that it picks one emotion unless two are really close."""


@torch.no_grad()
def name_emotions(model: DiffEmotionVc, corpus: Corpus, batches: Batches) -> None:
    for label, prototype in enumerate(model.emotion_prototypes):
        some = batches.references(torch.full((REFERENCES,), label))
        prototype.copy_(model.emotion_encoder(some.features, some.mask)[:, 0].mean(dim=0))
        direction = corpus.direction(label)
        factors = direction.stretch, direction.spread, direction.contrast
        model.manners[label] = torch.tensor(factors).log()


@torch.no_grad()
def fit_probes(
    model: DiffEmotionVc,
    corpus: Corpus,
    features: Sequence[NDArray[np.float16]],
    strength_only: bool,
) -> None:
    """Each recording also counts as if other speakers had made it.

    Emotions are acted in one or two rooms, and the probe would take any other room for neutral.
    """
    rows = [(e, x, cut) for e, x in zip(corpus.examples, features, strict=True) for cut in e.cuts]
    heard = torch.stack([_statistics(*row) for row in rows])
    labels, speakers = torch.tensor([(e.emotion, e.speaker) for e, _, _ in rows]).T
    calm = one_hot(speakers).T * ((labels == 0) + 1e-6)
    habits = calm @ heard / calm.sum(dim=1, keepdim=True).clamp(min=1e-9)
    present = speakers.unique()
    others = present[torch.randint(len(present), (SWAPS, len(heard)))]
    x = torch.cat([heard, *(heard - habits[speakers] + habits[others])]).numpy()
    acts = torch.tensor([speaker in corpus.actors for speaker in speakers.tolist()])
    weights = torch.where(acts, 1, READ_REFERENCE_WEIGHT)
    weights /= torch.bincount(labels, weights)[labels]
    weights /= weights.mean() * (1 + SWAPS)
    scaler = StandardScaler().fit(x)
    _fit_strength(model, corpus, x, scaler)
    if strength_only:  # The hub model is frozen, so a checkpoint's probe of emotions still holds.
        return
    fitted = LogisticRegression(C=REGULARISATION, max_iter=500).fit(
        scaler.transform(x), labels.repeat(1 + SWAPS), weights.repeat(1 + SWAPS)
    )
    slopes = torch.from_numpy(fitted.coef_ / scaler.scale_).T
    bias = torch.from_numpy(fitted.intercept_) - torch.from_numpy(scaler.mean_) @ slopes
    # Of two classes, scikit-learn gives only the second's logit.
    for buffer, values in ((model.probe, slopes), (model.probe_bias, bias)):
        buffer.copy_(pad(values, (buffer.shape[-1] - values.shape[-1], 0)))
    model.probe_bias += model.probe_bias.new_tensor(
        [corpus.direction(label).prior for label in range(len(model.probe_bias))]
    )
    model.probe *= DECISIVENESS
    model.probe_bias *= DECISIVENESS


def _fit_strength(model: DiffEmotionVc, corpus: Corpus, x: NDArray[Any], scaler: Any) -> None:
    """Learn how far above or below its emotion's usual strength a recording is acted."""
    each = survey_acting(corpus).strengths
    strengths = each.repeat_interleave(len(corpus.examples[0].cuts)).repeat(1 + SWAPS).numpy()
    acted = strengths > 0
    fitted = Ridge(STRENGTH_REGULARISATION).fit(scaler.transform(x[acted]), strengths[acted] - 1)
    slopes = fitted.coef_ / scaler.scale_
    model.strength_probe.copy_(torch.tensor([*slopes, fitted.intercept_ - scaler.mean_ @ slopes]))


def _statistics(example: Example, features: NDArray[np.float16], cut: range) -> Tensor:
    first = int((example.first_frame + cut.start) / STEP_FRAMES)
    units = max(len(cut) // FRAMES_PER_UNIT, 1)
    speech = excerpt(features.reshape(len(features), -1), first, first + units * STEPS_PER_UNIT)
    return pool(torch.tensor(speech).float()[None], torch.ones(1, units, 1))[1][0, 0]
