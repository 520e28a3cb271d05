"""Valence, arousal and dominance for each recording.

The paper takes these from a pretrained predictor. The substitute is a regression from Whisper's
features, relative to the speaker, to a fixed point for each labelled emotion.
"""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from affetto_spec.emotions import EMOTION_WORDS
from affetto_training.corpus.layouts import Recording
from affetto_training.diemo_tts.views import Views
from affetto_training.fastspeech.examples import Floats

# Rough positions, chosen for this project; only their arrangement matters.
POINTS = {
    "neutral": (0.0, 0.0, 0.0),
    "happy": (0.9, 0.5, 0.2),
    "angry": (-0.5, 0.8, 0.7),
    "sad": (-0.3, -0.7, -0.5),
    "fear": (-0.4, 0.6, -0.7),
    "disgust": (-0.7, -0.2, 0.4),
    "surprised": (0.4, 0.8, -0.3),
    "bored": (0.1, -0.6, 0.1),
    "calm": (0.6, -0.5, 0.2),
    "whisper": (0.2, -0.6, -0.9),
}
PENALTY = 1000.0


def point_of(emotion: str) -> Floats:
    """A name of the corpus's own gets a point that its letters pick."""
    if (known := EMOTION_WORDS.get(emotion)) in POINTS:
        return np.array(POINTS[known], np.float32)
    point = np.random.default_rng(list(emotion.encode())).standard_normal(3, np.float32)
    return np.asarray(point / np.linalg.norm(point))


def _point(recording: Recording) -> Floats:
    """Return the point halfway between what was acted and what listeners heard."""
    heard = (recording.heard_as or recording.emotion).split("+")
    return np.asarray((np.mean(list(map(point_of, heard)), 0) + point_of(recording.emotion)) / 2)


def predict_attributes(views: Views, actors: frozenset[int]) -> Floats:
    """Return `(recordings, 3)`, with 0 for speakers who only read."""
    features, acted = views.features.mean(dim=1).numpy(), np.isin(views.speakers, list(actors))
    for own in (views.speakers == speaker for speaker in actors):
        features[own] -= features[own].mean(axis=0)
    features, points = scale(features[acted].astype(float)), list(map(_point, views.recordings))
    attributes = np.zeros((len(acted), 3), np.float32)
    attributes[acted] = Ridge(PENALTY).fit(features, np.array(points)[acted]).predict(features)
    return attributes
