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
    """Gives two verdicts: on the clip alone, and on how it differs from its speaker's neutral.

    A probe that has heard one room takes a new microphone or voice for an emotion. The second
    verdict is free of that, but flatters synthetic speech, which varies little within an emotion.
    """

    def __init__(self, judges: Judges, recordings: Sequence[Recording]) -> None:
        self._judges = judges
        if not recordings:
            raise InvalidArgumentError(f"no training speaker has all of {', '.join(EMOTIONS)}")
        chosen = random.Random(0).sample(list(recordings), min(len(recordings), MAX_CLIPS))
        features, labels = self._of_recordings(chosen), [r.emotion for r in chosen]
        self._probes = [
            make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=500)).fit(x, labels)
            for x in (features, _from_neutral(features, [r.speaker for r in chosen], labels))
        ]

    def classify(
        self, clips: Sequence[Audio], speakers: Sequence[str], intended: Sequence[str]
    ) -> list[NDArray[np.str_]]:
        return self._verdicts(np.stack([self._features(x) for x in clips]), speakers, intended)

    def score(self, recordings: Sequence[Recording]) -> dict[str, float]:
        speakers, intended = [r.speaker for r in recordings], [r.emotion for r in recordings]
        verdicts = self._verdicts(self._of_recordings(recordings), speakers, intended)
        return accuracy(verdicts, intended)

    def _verdicts(
        self, features: Features, speakers: Sequence[str], intended: Sequence[str]
    ) -> list[NDArray[np.str_]]:
        views = features, _from_neutral(features, speakers, intended)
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
    """Return those that listeners, where asked, heard as intended; none if there are none."""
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
    voices_own: Sequence[Recording] = (),
) -> dict[str, Any]:
    """Adds its score to each emotion's row, and returns it overall and on real recordings."""
    pool, count = acted(list_corpus(corpus)), len(speakers)
    judge = EmotionJudge(judges, [r for r in pool if r.language == "en"])
    names, intended = [*speakers] * len(EMOTIONS), [e for e in EMOTIONS for _ in speakers]
    verdicts = judge.classify(
        [clip for emotion in EMOTIONS for clip in takes[emotion]], names, intended
    )
    for i, emotion in enumerate(EMOTIONS):
        own = [verdict[i * count : (i + 1) * count] for verdict in verdicts]
        rows[emotion].update(accuracy(own, [emotion] * count))
    report = {"judge": accuracy(verdicts, intended)}
    if originals:
        heard = judge.classify(originals, speakers, [NEUTRAL] * count)
        unchanged = [np.tile(verdict, len(EMOTIONS)) for verdict in heard]
        report["judge_on_unconverted_sources"] = accuracy(unchanged, intended)
    real = {
        "judge_on_unseen_actors": acted(list_corpus(corpus, "test")),
        "judge_on_another_language": [r for r in pool if r.language != "en"],
        "judge_on_the_voices_own_recordings": list(voices_own),
    }
    return report | {name: judge.score(some) for name, some in real.items() if some}


def accuracy(verdicts: Sequence[NDArray[np.str_]], intended: Sequence[str]) -> dict[str, float]:
    alone, beside = (100 * float(np.mean(verdict == np.array(intended))) for verdict in verdicts)
    return {"judge_percent": alone, "judge_against_neutral_percent": beside}


def _from_neutral(features: Features, speakers: Sequence[str], labels: Sequence[str]) -> Features:
    """Less the mean of the speaker's other neutral clips, or with none, of everyone's."""
    names, neutral = np.array(speakers), np.array(labels) == NEUTRAL
    others = neutral & ~np.eye(len(names), dtype=bool)
    own = others & (names == names[:, None])
    weights = np.where(own.any(axis=1, keepdims=True), own, others).astype(np.float32)
    return np.asarray(features - weights @ features / weights.sum(axis=1, keepdims=True).clip(1))
