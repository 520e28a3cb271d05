"""Timing and melody with no sound, which the teacher gives for far more text than it renders."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from affetto_frontend.text.symbols import RISE
from affetto_spec.arrays import excerpt, mask
from affetto_training.corpus.lessons import Lesson, audio_of, lessons_in
from affetto_training.corpus.phonemes import ID
from affetto_training.fastspeech.batches import TOKENS, excerpt_start
from affetto_training.fastspeech.examples import Corpus, pitch_knots, tidy

RISE_WEIGHT = 2.0
"""Few sentences rise, and only over their last tokens, so those are drawn more often."""


class Melody(NamedTuple):
    speaker: Tensor
    ids: Tensor
    token_mask: Tensor
    counts: Tensor
    pitch: Tensor


class Melodies:
    def __init__(self, corpus: Corpus) -> None:
        folders = {one.parents[1] for e in corpus.examples if (one := e.clip.recording.lesson)}
        self._rows = []
        for path in (path for folder in sorted(folders) for path in lessons_in(folder)):
            if not audio_of(path).exists() and (lesson := Lesson.read(path)).split == "train":
                speaker = corpus.inventory.speakers.index(lesson.voice)
                phonemes, counts = lesson.timing()
                log_f0 = lesson.contour(counts.sum()) - corpus.mean_log_f0[speaker]
                ids, counts, first = tidy(np.array([ID[symbol] for symbol in phonemes]), counts)
                self._rows.append((speaker, ids, counts, pitch_knots(log_f0[first:], counts)))
        self._weights = torch.tensor([RISE_WEIGHT if ID[RISE] in r[1] else 1.0 for r in self._rows])

    def __len__(self) -> int:
        return len(self._rows)

    def draw(self, size: int) -> Melody:
        rows = []
        for index in torch.multinomial(self._weights, size, replacement=True).tolist():
            speaker, ids, counts, pitch = self._rows[index]
            first = excerpt_start(len(ids), TOKENS)
            cut = [excerpt(column, first, first + TOKENS) for column in (ids, counts, pitch)]
            rows.append((speaker, cut[0], mask(len(ids), first, first + TOKENS)[:, None], *cut[1:]))
        return Melody(*(torch.tensor(np.stack(c)) for c in zip(*rows, strict=True)))
