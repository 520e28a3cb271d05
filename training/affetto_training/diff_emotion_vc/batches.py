"""Excerpts to rebuild, and references in the emotions that they are to have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from affetto_models.shared.fastspeech.backbone import PITCH_UNIT
from affetto_spec.arrays import excerpt, mask
from affetto_spec.pipelines.diff_emotion_vc import FRAMES_PER_UNIT, STEPS_PER_UNIT
from affetto_training.corpus.voices import balanced
from affetto_training.diff_emotion_vc.parallel import find_parallel, matching_frames
from affetto_training.fastspeech.batches import excerpt_start
from affetto_training.fastspeech.examples import Corpus, Example

UNITS, REFERENCE_UNITS = 20, 28
STEP_FRAMES = FRAMES_PER_UNIT / STEPS_PER_UNIT
STEP_CENTRES = np.arange(0.5, UNITS * STEPS_PER_UNIT, dtype=np.float32) * STEP_FRAMES
SHARES = (0.8, 0.2)
"""These are the shares of sources from those who only read, and from actors."""
READ_REFERENCE_WEIGHT = 0.3
NEUTRAL_PARALLEL_WEIGHT = 6.0
MAX_HEIGHT = 0.3
"""A rise in log F0 is learnt up to about this. An actor's own would cost a voice its identity."""


@dataclass(frozen=True)
class Sources:
    """Excerpts. The first three columns may be of a parallel take, and the rest are their own."""

    content: Tensor
    given_contour: Tensor
    given_emotion: Tensor
    contour: Tensor
    """This is log F0, less its mean over the recording."""
    voice: Tensor
    mel: Tensor
    f0_hz: Tensor
    mask: Tensor
    voiced: Tensor
    speaker: Tensor
    emotion: Tensor


@dataclass(frozen=True)
class References:
    features: Tensor
    mask: Tensor
    height: Tensor
    """This is how far its emotion is to raise the pitch, in PITCH_UNITs."""


class Batches:
    def __init__(
        self,
        corpus: Corpus,
        features: Sequence[NDArray[np.float16]],
        voices: Sequence[Tensor],
        device: torch.device,
    ) -> None:
        """`voices` has some embeddings of each speaker."""
        self._corpus, self._features, self._voices, self._device = corpus, features, voices, device
        acts = torch.tensor([e.speaker in corpus.actors for e in corpus.examples])
        lengths = torch.tensor([float(e.counts.sum()) for e in corpus.examples])
        self._weights = balanced(lengths, acts.long(), SHARES)
        labels = torch.tensor([e.emotion for e in corpus.examples])
        members = labels == torch.arange(len(corpus.inventory.emotions))[:, None]
        self._references = members * torch.where(acts, 1, READ_REFERENCE_WEIGHT)
        self._emotions = (members * acts).sum(dim=1).clamp(max=len(labels) // 40 + 1).float()
        self._parallel = find_parallel(corpus.examples)
        # Without parallel takes in the corpus, an actor's recording stands in for its own.
        paired = acts * torch.tensor([bool(takes) + 1e-6 for takes in self._parallel])
        totals = torch.bincount(labels, paired).clamp(min=1e-9)
        self._twin_weights = paired * (self._emotions / totals)[labels]

    def emotions(self, count: int) -> Tensor:
        """Evenly, but for those with few recordings."""
        return torch.multinomial(self._emotions, count, replacement=True).to(self._device)

    def sources(self, plain: int, paired: int) -> Sources:
        """The last `paired` rows have the content of a take in another emotion."""
        own = torch.multinomial(self._weights, plain, replacement=True).tolist()
        acted = torch.multinomial(self._twin_weights, paired, replacement=True).tolist()
        rows = [self._source(i, i) for i in own] + [self._source(i, self._twin(i)) for i in acted]
        return Sources(*self._stack(rows))

    def references(self, emotions: Tensor) -> References:
        indices = torch.multinomial(self._references[emotions.cpu()], 1)[:, 0].tolist()
        return References(*self._stack(list(map(self._reference, indices))))

    def _stack(self, rows: list[tuple[NDArray[Any], ...]]) -> list[Tensor]:
        columns = (torch.from_numpy(np.stack(c)).to(self._device) for c in zip(*rows, strict=True))
        return [x.float() if x.is_floating_point() else x for x in columns]

    def _twin(self, index: int) -> int:
        takes = self._parallel[index] or [index]
        weights = [
            1.0 if self._corpus.examples[i].emotion else NEUTRAL_PARALLEL_WEIGHT for i in takes
        ]
        return takes[int(torch.multinomial(torch.tensor(weights), 1))]

    def _source(self, index: int, take: int) -> tuple[NDArray[Any], ...]:
        example = self._corpus.examples[index]
        length = len(example.clip.mel)
        unit = excerpt_start(length // FRAMES_PER_UNIT, UNITS)
        span = unit * FRAMES_PER_UNIT, (unit + UNITS) * FRAMES_PER_UNIT
        start, stop = (frame - example.first_frame for frame in span)
        f0_hz, voices = example.f0_hz(np.arange(start, stop)), self._voices[example.speaker]
        given, features = self._corpus.examples[take], self._features[take][:, 0]
        steps = matching_frames(span[0] + STEP_CENTRES, example, given) // STEP_FRAMES
        frames = matching_frames(np.arange(*span, dtype=np.float32) + 0.5, example, given)
        return (
            features[steps.astype(int).clip(0, len(features) - 1)],
            np.log(given.f0_hz(frames.astype(int) - given.first_frame)) - _mean_log_f0(given),
            np.array(given.emotion),
            np.log(f0_hz) - _mean_log_f0(example),
            voices[torch.randint(len(voices), ())].numpy(),
            example.mel(np.arange(start, stop)),
            f0_hz,
            mask(length, *span)[:, None],
            excerpt(example.clip.voiced, *span).astype(np.float32),
            np.array(example.speaker),
            np.array(example.emotion),
        )

    def _reference(self, index: int) -> tuple[NDArray[Any], ...]:
        example = self._corpus.examples[index]
        units = max(int(example.counts.sum()) // FRAMES_PER_UNIT, 1)
        skipped = excerpt_start(units, int(torch.randint(REFERENCE_UNITS // 2, 40, ())))
        first = (example.first_frame / FRAMES_PER_UNIT + skipped) * STEPS_PER_UNIT
        steps = int(first), int(first) + REFERENCE_UNITS * STEPS_PER_UNIT
        height = _mean_log_f0(example) - self._corpus.mean_log_f0[example.speaker]
        return (
            excerpt(self._features[index][:, 1], *steps),
            mask(units - skipped, 0, REFERENCE_UNITS)[:, None],
            np.array([MAX_HEIGHT * np.tanh(height / MAX_HEIGHT) / PITCH_UNIT]),
        )


def _mean_log_f0(example: Example) -> float:
    return float(np.log(example.clip.f0_hz[example.clip.voiced]).mean())
