"""How far the actors move their pitch, level and tempo from their own neutral speech."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from affetto_models.shared.fastspeech.backbone import PITCH_UNIT
from affetto_training.fastspeech.examples import Corpus, Example, Floats, log_rms

HEIGHT, LEVEL, LENGTH, SPREAD = range(4)
"""These are the columns of a change. Each is the natural log of a ratio."""
NEPERS_PER_DB = np.log(10) / 20
STRENGTHS = (0.25, 1.9)


class Acting(NamedTuple):
    changes: Tensor
    """This is `(emotions, 4)`: what each emotion does at a strength of 1, which is the actors'
    median.
    """
    strengths: Tensor
    """This is the strength of each example in its own emotion, by its pitch and level."""


def _measure(example: Example) -> Floats:
    pitch = example.pitch[example.sounds] * PITCH_UNIT
    length = example.counts[example.sounds].mean()
    spread = pitch.std() + 0.02
    return np.array([pitch.mean(), log_rms(example.clip), *np.log([length, spread])], np.float32)


def survey_acting(corpus: Corpus) -> Acting:
    rows = np.flatnonzero([e.speaker in corpus.actors and any(e.sounds) for e in corpus.examples])
    acted = [corpus.examples[row] for row in rows]
    measured = np.stack(list(map(_measure, acted)))
    speakers, emotions = np.array([(e.speaker, e.emotion) for e in acted]).T
    for own in (speakers == speaker for speaker in corpus.actors):
        neutral = own & (emotions == 0)
        measured[own] -= measured[neutral if neutral.any() else own].mean(axis=0)
    arousal = measured[:, [HEIGHT, LEVEL]] / (measured[:, [HEIGHT, LEVEL]].std(axis=0) + 1e-6)
    changes = np.zeros((len(corpus.inventory.emotions), 4), np.float32)
    strengths = np.zeros(len(corpus.examples), np.float32)
    for emotion in set(emotions.tolist()) - {0}:
        own, direction = emotions == emotion, corpus.direction(emotion)
        changes[emotion] = np.median(measured[own], axis=0)
        changes[emotion, HEIGHT] *= direction.height
        changes[emotion, LENGTH] += np.log(direction.stretch)
        changes[emotion, SPREAD] += np.log(direction.melody)
        if direction.level_db is not None:
            changes[emotion, LEVEL] = direction.level_db * NEPERS_PER_DB
        # Where an emotion hardly moves either, they say little of its strength, which stays near 1.
        usual = np.median(arousal[own], axis=0)
        strengths[rows[own]] = 1 + (arousal[own] - usual) @ usual / (usual @ usual + 0.5)
    strengths[strengths != 0] = strengths[strengths != 0].clip(*STRENGTHS)
    return Acting(torch.from_numpy(changes), torch.from_numpy(strengths))
