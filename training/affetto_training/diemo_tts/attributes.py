"""Valence, arousal and dominance for each recording.

The paper takes these from a pretrained predictor. The substitute is a small regressor from
acoustic statistics, relative to the speaker, to a fixed point for each labelled emotion.
"""

import warnings

import numpy as np
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale

from affetto_spec.errors import InvalidArgumentError
from affetto_training.fastspeech.examples import Corpus, Example, Floats

# Rough positions, chosen for this project; only their arrangement matters.
POINTS = {
    "neutral": (0.0, 0.0, 0.0),
    "happy": (0.9, 0.5, 0.2),
    "angry": (-0.5, 0.8, 0.7),
    "sad": (-0.3, -0.7, -0.5),
    "fear": (-0.4, 0.6, -0.7),
    "disgust": (-0.7, -0.2, 0.4),
    "surprise": (0.4, 0.8, -0.3),
    "bored": (0.1, -0.6, 0.1),
}
BAND_GROUPS = 16


def _statistics(example: Example) -> Floats:
    clip, sounds = example.clip, example.sounds
    bands = clip.mel[clip.voiced].astype(np.float32)
    bands = bands.reshape(len(bands), BAND_GROUPS, -1).mean(axis=2)
    pitch = np.log(clip.f0_hz[clip.voiced])
    quantiles = [10, 50, 90]
    parts = (
        bands.mean(axis=0),
        bands.std(axis=0),
        np.percentile(pitch, quantiles),
        np.percentile(example.energy, quantiles),
        [pitch.std(), np.abs(np.gradient(np.log(clip.f0_hz))).mean(), clip.voiced.mean()],
        [np.log(example.counts.sum() / max(sounds.sum(), 1)), example.log_gain],
    )
    return np.concatenate(parts, dtype=np.float32)


def _point(example: Example) -> Floats:
    """Halfway between what was acted and what listeners heard."""
    recording = example.clip.recording
    heard = recording.heard_as.split("+") if recording.heard_as else [recording.emotion]
    if unknown := {recording.emotion, *heard} - POINTS.keys():
        raise InvalidArgumentError(
            f"{recording.path} has the emotion {min(unknown)!r}; known are {', '.join(POINTS)}"
        )
    mean = np.mean([POINTS[name] for name in heard], axis=0)
    return np.asarray((mean + POINTS[recording.emotion]) / 2, np.float32)


def predict_attributes(corpus: Corpus) -> Floats:
    """Return `(examples, 3)`, with 0 for speakers who only read."""
    rows = [i for i, example in enumerate(corpus.examples) if example.speaker in corpus.actors]
    acted = [corpus.examples[i] for i in rows]
    features, speakers = (
        np.stack(list(map(_statistics, acted))),
        np.array([e.speaker for e in acted]),
    )
    for speaker in corpus.actors:
        features[speakers == speaker] -= features[speakers == speaker].mean(axis=0)
    attributes = np.zeros((len(corpus.examples), 3), np.float32)
    regressor = MLPRegressor(hidden_layer_sizes=(128, 64), max_iter=150, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # Stopping before convergence is intended.
        features = scale(features)
        attributes[rows] = regressor.fit(features, list(map(_point, acted))).predict(features)
    return attributes
