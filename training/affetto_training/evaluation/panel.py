"""The panel, which names an emotion from how a clip differs from its speaker's neutral speech.

It is a linear probe on Whisper's encoder, fitted on corpora that no model trains on. It takes
damaged speech for sadness, so read it beside Distill-MOS.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import librosa
import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.nn.functional import gelu

from affetto_client import Audio
from affetto_spec.cache.entries import cached_folder
from affetto_training.corpus.features import audio_key
from affetto_training.corpus.layouts import NEUTRAL, Recording
from affetto_training.evaluation.actors import EMOTIONS, acted, list_actors, load, references_in
from affetto_training.evaluation.judges import RATE, SILENCE_DB, Judges, at_16k, at_level

LAYERS, MAX_SECONDS, LEVEL_DB = 4, 30, -25.0
INVERSE_PENALTY = 0.005
MAX_TAKES = 20
"""The most recordings of one actor in one emotion that the panel learns from."""
Features = NDArray[np.float32]


class Panel:
    def __init__(self, judges: Judges, corpora: Sequence[Path]) -> None:
        self._judges = judges
        self._corpora = {str(path): list_actors(path) for path in corpora}
        self._heard = {name: self._listen(own) for name, own in self._corpora.items()}
        self.probe = _fit(list(self._heard.values()))
        """It takes `features`, less their mean over the speaker's neutral clips."""

    def recordings(self, split: str) -> list[Recording]:
        return [r for own in self._corpora.values() for r in own if r.split == split]

    def references(self, emotion: str, count: int, split: str) -> list[Recording]:
        """Return recordings of an emotion, from each corpus that has it in turn."""
        pools = [[r for r in own if r.split == split] for own in self._corpora.values()]
        drawn = filter(None, (references_in(pool, emotion, count) for pool in pools))
        return [recording for row in zip(*drawn, strict=True) for recording in row][:count]

    def name(
        self, takes: Mapping[str, Sequence[Audio]], speakers: Sequence[str], texts: Sequence[str]
    ) -> dict[str, list[str]]:
        """Return what each clip is heard as. The nth clip of each take has the nth speaker and
        text, and the take `neutral` is the baseline.
        """
        heard = {key: np.stack(list(map(self.features, clips))) for key, clips in takes.items()}
        baselines = _baselines(heard[NEUTRAL], speakers, texts, [NEUTRAL] * len(texts))
        return {key: self.probe.predict(x - baselines).tolist() for key, x in heard.items()}

    def report(
        self,
        takes: Mapping[str, Sequence[Audio]],
        speakers: Sequence[str],
        texts: Sequence[str],
        rows: Mapping[str, dict[str, float]],
    ) -> dict[str, Any]:
        """Add its score to the row of each of EMOTIONS, and return the overall figures."""
        verdicts = self.name(takes, speakers, texts)
        for emotion in EMOTIONS:
            rows[emotion]["named_percent"] = named_percent({emotion: verdicts[emotion]})
        return {
            "emotional_clips_named_percent": named_percent({e: verdicts[e] for e in EMOTIONS[1:]}),
            "heard_as": {key: dict(Counter(own).most_common()) for key, own in verdicts.items()},
            "real_actors_named_percent": self.on_real_actors(),
        }

    def on_real_actors(self) -> dict[str, float]:
        """Return its score on the emotional clips of each corpus, when fitted on the others."""
        scores = {}
        for name, (changes, labels) in self._heard.items():
            if others := [own for other, own in self._heard.items() if other != name]:
                right = _fit(others).predict(changes) == labels
                scores[Path(name).name] = 100 * float(right[labels != NEUTRAL].mean())
        return scores

    @torch.no_grad()
    def features(self, clip: Audio) -> Features:
        """Return the mean and spread of Whisper's fourth layer.

        The layers are run directly, since the encoder itself insists on 30 s of padding.
        """
        processor, model = self._judges.whisper
        wave, _ = librosa.effects.trim(at_16k(clip), top_db=SILENCE_DB)
        wave, encoder = at_level(wave[: MAX_SECONDS * RATE], LEVEL_DB), model.model.encoder
        seconds = -(-len(wave) // RATE)
        mel = processor.feature_extractor(
            wave, sampling_rate=RATE, max_length=seconds * RATE, return_tensors="pt"
        ).input_features
        x = gelu(encoder.conv2(gelu(encoder.conv1(mel.to(model.dtype))))).mT
        x = x + encoder.embed_positions.weight[: x.shape[1]]
        for layer in encoder.layers[:LAYERS]:
            x = layer(x, None)
        heard = max(x.shape[1] * len(wave) // (seconds * RATE), 2)
        return torch.cat(torch.std_mean(x[0, :heard].float(), dim=0)).numpy()

    def _listen(self, recordings: Sequence[Recording]) -> tuple[Features, NDArray[np.str_]]:
        """Return how each recording differs from its actor's neutral ones, and its emotion."""
        counts, chosen = Counter[tuple[str, str]](), []
        for recording in acted(recordings):
            counts[key := (recording.speaker, recording.emotion)] += 1
            chosen += [recording] * (counts[key] <= MAX_TAKES)
        folder = cached_folder(
            f"panel-{audio_key(chosen)}",
            lambda to: np.save(to / "x.npy", [self.features(load(r)) for r in chosen]),
        )
        heard, labels = np.load(folder / "x.npy"), [r.emotion for r in chosen]
        speakers, texts = [r.speaker for r in chosen], [r.text for r in chosen]
        return heard - _baselines(heard, speakers, texts, labels), np.array(labels)


def named_percent(verdicts: Mapping[str, Sequence[str]]) -> float:
    """Return the share of clips that were heard as the emotion that they are listed under."""
    return 100 * fmean(heard == meant for meant, own in verdicts.items() for heard in own)


def _fit(corpora: Sequence[tuple[Features, NDArray[np.str_]]]) -> Any:
    regression = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=500)
    changes, labels = map(np.concatenate, zip(*corpora, strict=True))
    return make_pipeline(StandardScaler(), regression).fit(changes, labels)


def _baselines(
    features: Features, speakers: Sequence[str], texts: Sequence[str], labels: Sequence[str]
) -> Features:
    """Return the mean of each speaker's neutral clips of other text, or with none, of any text."""
    who, what = np.array(speakers), np.array(texts)
    own = (who == who[:, None]) & (np.array(labels) == NEUTRAL)
    other = own & (what != what[:, None])
    weights = np.where(other.any(axis=1, keepdims=True), other, own).astype(np.float32)
    return np.asarray(weights @ features / weights.sum(axis=1, keepdims=True))
