"""An emotion judge that shares nothing with the models: a linear probe on Whisper's encoder."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.nn.functional import gelu

from affetto_client import Audio
from affetto_models.user_cache import cached_folder
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.features import audio_key, read_recording
from affetto_training.corpus.layouts import NEUTRAL, Recording, list_corpus
from affetto_training.evaluation.judges import RATE, Judges, at_16k, at_level

EMOTIONS = (NEUTRAL, "happy", "angry", "sad")
LAYERS, MAX_SECONDS, LEVEL_DB = 4, 30, -25.0
MAX_CLIPS = 1600
Features = NDArray[np.float32]


def acted(recordings: Sequence[Recording]) -> list[Recording]:
    """Recordings in the judge's emotions, by speakers who have them all."""
    pairs = {(recording.speaker, recording.emotion) for recording in recordings}
    return [
        recording
        for recording in recordings
        if recording.emotion in EMOTIONS and all((recording.speaker, e) in pairs for e in EMOTIONS)
    ]


def load(recording: Recording) -> Audio:
    return Audio(read_recording(recording.path), RATE)


class EmotionJudge:
    """Gives two verdicts: on the clip alone, and on the clip beside its speaker's others.

    The second subtracts the speaker's mean over the four emotions. A probe that has heard one room
    otherwise takes a new microphone or voice for an emotion.
    """

    def __init__(self, judges: Judges, recordings: Sequence[Recording]) -> None:
        self._judges = judges
        if not recordings:
            raise InvalidArgumentError(f"no training speaker has all of {', '.join(EMOTIONS)}")
        chosen = random.Random(0).sample(list(recordings), min(len(recordings), MAX_CLIPS))
        features, labels = self._of_recordings(chosen), [r.emotion for r in chosen]
        self._probes = [
            make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=500)).fit(x, labels)
            for x in (features, _centred(features, [r.speaker for r in chosen]))
        ]

    def hear(self, clips: Sequence[Audio], speakers: Sequence[str]) -> list[NDArray[np.str_]]:
        """Each speaker should have about as many clips of each emotion."""
        return self._verdicts(np.stack([self._features(clip) for clip in clips]), speakers)

    def score(self, recordings: Sequence[Recording]) -> dict[str, float]:
        verdicts = self._verdicts(self._of_recordings(recordings), [r.speaker for r in recordings])
        return accuracy(verdicts, [recording.emotion for recording in recordings])

    def _verdicts(self, features: Features, speakers: Sequence[str]) -> list[NDArray[np.str_]]:
        views = features, _centred(features, speakers)
        return [probe.predict(x) for probe, x in zip(self._probes, views, strict=True)]

    def _of_recordings(self, recordings: Sequence[Recording]) -> Features:
        folder = cached_folder(
            f"judge-{audio_key(recordings)}",
            lambda to: np.save(
                to / "x.npy", np.stack([self._features(load(r)) for r in recordings])
            ),
        )
        features: Features = np.load(folder / "x.npy")
        return features

    @torch.no_grad()
    def _features(self, clip: Audio) -> Features:
        """Runs the layers directly, since the encoder itself insists on 30 s of padding."""
        processor, model = self._judges.whisper
        encoder, wave = model.model.encoder, at_level(at_16k(clip)[: MAX_SECONDS * RATE], LEVEL_DB)
        seconds = -(-len(wave) // RATE)
        mel = processor.feature_extractor(
            wave, sampling_rate=RATE, max_length=seconds * RATE, return_tensors="pt"
        ).input_features
        x = gelu(encoder.conv2(gelu(encoder.conv1(mel.to(model.dtype))))).mT
        x = x + encoder.embed_positions.weight[: x.shape[1]]
        heard = max(x.shape[1] * len(wave) // (seconds * RATE), 2)
        pooled: list[torch.Tensor] = []
        for layer in encoder.layers[:LAYERS]:
            x = layer(x, None)
            pooled += torch.std_mean(x[0, :heard].float(), dim=0)
        return torch.cat(pooled[len(pooled) // 2 :]).numpy()


def references_in(recordings: Sequence[Recording], emotion: str, count: int) -> list[Recording]:
    """Those that listeners, where asked, heard as intended; none if there are none."""
    actors = {recording.speaker for recording in acted(recordings)}
    fitting = [
        r for r in recordings if r.speaker in actors and r.emotion == emotion and r.convincing
    ]
    random.Random(0).shuffle(fitting)
    return [fitting[i % len(fitting)] for i in range(count) if fitting]


def judge_takes(
    judges: Judges,
    corpus: Path,
    takes: Mapping[str, Sequence[Audio]],
    speakers: Sequence[str],
    rows: Mapping[str, dict[str, float]],
    originals: Sequence[Audio] = (),
) -> dict[str, Any]:
    """Adds its score to each emotion's row, and returns it overall and on real recordings."""
    pool, count = acted(list_corpus(corpus)), len(speakers)
    judge = EmotionJudge(judges, [r for r in pool if r.language == "en"])
    names, intended = [*speakers] * len(EMOTIONS), [e for e in EMOTIONS for _ in speakers]
    verdicts = judge.hear([clip for emotion in EMOTIONS for clip in takes[emotion]], names)
    for i, emotion in enumerate(EMOTIONS):
        own = [verdict[i * count : (i + 1) * count] for verdict in verdicts]
        rows[emotion].update(accuracy(own, [emotion] * count))
    report = {"judge": accuracy(verdicts, intended)}
    if originals:
        unchanged = [np.tile(verdict, len(EMOTIONS)) for verdict in judge.hear(originals, speakers)]
        report["judge_on_unconverted_sources"] = accuracy(unchanged, intended)
    real = {
        "judge_on_unseen_actors": acted(list_corpus(corpus, "test")),
        "judge_on_another_language": [r for r in pool if r.language != "en"],
    }
    return report | {name: judge.score(some) for name, some in real.items() if some}


def accuracy(verdicts: Sequence[NDArray[np.str_]], intended: Sequence[str]) -> dict[str, float]:
    alone, beside = (100 * float(np.mean(verdict == np.array(intended))) for verdict in verdicts)
    return {"judge_percent": beside, "judge_alone_percent": alone}


def _centred(features: Features, speakers: Sequence[str]) -> Features:
    names, centred = np.array(speakers), features.copy()
    for speaker in set(speakers):
        centred[names == speaker] -= features[names == speaker].mean(axis=0)
    return centred
