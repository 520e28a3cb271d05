"""Two linear probes on the hub model's features tell a reference's emotion and its strength."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn.functional import one_hot, pad

from affetto_frontend.audio.recordings import sounding_frames
from affetto_models.pipelines.diff_emotion_vc.config import DiffEmotionConfig
from affetto_models.pipelines.diff_emotion_vc.encoders import pool
from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc
from affetto_spec.arrays import excerpt
from affetto_spec.emotions import is_common
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.pipelines.diff_emotion_vc import FRAMES_PER_UNIT, STEPS_PER_UNIT
from affetto_training.corpus.features import load_clips
from affetto_training.corpus.layouts import Recording, list_corpus
from affetto_training.diff_emotion_vc.batches import READ_REFERENCE_WEIGHT, STEP_FRAMES
from affetto_training.diff_emotion_vc.features import load_features
from affetto_training.fastspeech.examples import Corpus
from affetto_training.trainer import Trainer

SWAPS, REGULARISATION, STRENGTH_REGULARISATION = 2, 0.001, 3000.0
NEUTRAL_DOUBT, RARE_DOUBT = 1.0, 2.5
"""Log odds that are taken off: strangers sound neutral, and few actors recorded a rare emotion."""
DECISIVENESS = 2.0
"""This scales the probe's logits, so that it picks one emotion unless two are really close."""


class Row(NamedTuple):
    statistics: Tensor
    speaker: str
    emotion: int
    weight: float
    strength: float
    """This is 1 at the actors' median, and 0 where there is no emotion."""


def list_references(path: Path, emotions: Sequence[str]) -> list[Recording]:
    recordings = list_corpus(path)
    if unknown := {recording.emotion for recording in recordings} - set(emotions):
        raise InvalidArgumentError(f"{path} has the emotion {min(unknown)}, which no --corpus has")
    return recordings


def corpus_rows(corpus: Corpus, features: Sequence[NDArray[np.float16]]) -> list[Row]:
    strengths = [example.strength for example in corpus.examples]
    return [
        Row(
            _statistics(x, example.first_frame + cut.start, len(cut)),
            example.clip.recording.speaker,
            example.emotion,
            1.0 if example.speaker in corpus.actors else READ_REFERENCE_WEIGHT,
            strength,
        )
        for example, x, strength in zip(corpus.examples, features, strengths, strict=True)
        for cut in example.cuts
    ]


def reference_rows(
    recordings: Sequence[Recording], config: DiffEmotionConfig, trainer: Trainer
) -> list[Row]:
    """These recordings teach the probes alone, and count as being of the usual strength."""
    if not recordings:
        return []
    clips, rows = load_clips(recordings), []
    for clip, x in zip(clips, load_features(clips, config.hub, trainer), strict=True):
        first, stop = sounding_frames(clip.samples.astype(np.float32))
        heard, emotion = _statistics(x, first, stop - first), clip.recording.emotion
        label = config.emotions.index(emotion)
        rows.append(Row(heard, clip.recording.speaker, label, 1.0, float(label > 0)))
    return rows


@torch.no_grad()
def fit_probes(model: DiffEmotionVc, corpus: Corpus, rows: Sequence[Row]) -> None:
    """Each recording also counts as if other speakers had made it.

    Emotions are acted in one or two rooms, and the probe would take any other room for neutral.
    """
    heard = torch.stack([row.statistics for row in rows])
    labels = torch.tensor([row.emotion for row in rows])
    speakers = torch.tensor(np.unique([row.speaker for row in rows], return_inverse=True)[1])
    calm = one_hot(speakers).T * ((labels == 0) + 1e-6)
    habits = calm @ heard / calm.sum(dim=1, keepdim=True)
    others = torch.randint(len(habits), (SWAPS, len(heard)))
    x = torch.cat([heard, *(heard - habits[speakers] + habits[others])]).numpy()
    weights = torch.tensor([row.weight for row in rows])
    weights /= torch.bincount(labels, weights)[labels]
    weights /= weights.mean() * (1 + SWAPS)
    scaler = StandardScaler().fit(x)
    _fit_strength(model, np.tile([row.strength for row in rows], 1 + SWAPS), x, scaler)
    fitted = LogisticRegression(C=REGULARISATION, max_iter=500).fit(
        scaler.transform(x), labels.repeat(1 + SWAPS), weights.repeat(1 + SWAPS)
    )
    slopes = torch.from_numpy(fitted.coef_ / scaler.scale_).T
    bias = torch.from_numpy(fitted.intercept_) - torch.from_numpy(scaler.mean_) @ slopes
    # Of two classes, scikit-learn gives only the second's logit.
    for buffer, values in ((model.probe, slopes), (model.probe_bias, bias)):
        buffer.copy_(pad(values, (buffer.shape[-1] - values.shape[-1], 0)))
    doubts = [RARE_DOUBT * (not is_common(emotion)) for emotion in corpus.inventory.emotions[1:]]
    model.probe_bias -= model.probe_bias.new_tensor([NEUTRAL_DOUBT, *doubts])
    model.probe *= DECISIVENESS
    model.probe_bias *= DECISIVENESS


def _fit_strength(
    model: DiffEmotionVc, strengths: NDArray[Any], x: NDArray[Any], scaler: Any
) -> None:
    """Learn how far above or below its emotion's usual strength a recording is acted."""
    acted = strengths > 0
    fitted = Ridge(STRENGTH_REGULARISATION).fit(scaler.transform(x[acted]), strengths[acted] - 1)
    slopes = fitted.coef_ / scaler.scale_
    model.strength_probe.copy_(torch.tensor([*slopes, fitted.intercept_ - scaler.mean_ @ slopes]))


def _statistics(features: NDArray[np.float16], first_frame: int, frames: int) -> Tensor:
    first, units = int(first_frame / STEP_FRAMES), max(frames // FRAMES_PER_UNIT, 1)
    speech = excerpt(features.reshape(len(features), -1), first, first + units * STEPS_PER_UNIT)
    return pool(torch.tensor(speech).float()[None], torch.ones(1, units, 1))[1][0, 0]
