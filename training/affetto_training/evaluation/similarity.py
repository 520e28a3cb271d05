"""Speaker similarity: the cosine between Resemblyzer's embeddings."""

import random
from collections.abc import Sequence
from functools import cache
from statistics import fmean

import librosa
import torch
from torch import Tensor
from torch.nn.functional import normalize

from affetto_client import Audio
from affetto_models.shared.resemblyzer import Resemblyzer
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.speaker import partials
from affetto_training.corpus.layouts import Recording
from affetto_training.evaluation.actors import load
from affetto_training.evaluation.judges import SILENCE_DB, at_16k

CENTROID_CLIPS = 15


class Speakers:
    """This is what each speaker of these recordings sounds like. A voice's short name will do."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._recordings, self._network = recordings, Resemblyzer()
        self.centroid = cache(self._centroid)

    def embed(self, clip: Audio) -> Tensor:
        wave, _ = librosa.effects.trim(at_16k(clip), top_db=SILENCE_DB)
        return normalize(self._network(torch.from_numpy(partials(wave))).mean(dim=0), dim=0)

    def likeness(self, embeddings: Sequence[Tensor], names: Sequence[str]) -> float:
        pairs = zip(embeddings, names, strict=True)
        return fmean(float(embedding @ self.centroid(name)) for embedding, name in pairs)

    def recordings(self, name: str) -> list[Recording]:
        return [r for r in self._recordings if name in (r.speaker, r.speaker.rpartition("_")[2])]

    def _centroid(self, name: str) -> Tensor:
        if not (own := self.recordings(name)):
            raise InvalidArgumentError(f"no --corpus has a recording of {name} in its test split")
        chosen = random.Random(0).sample(own, min(len(own), CENTROID_CLIPS))
        return normalize(torch.stack([self.embed(load(r)) for r in chosen]).mean(dim=0), dim=0)
