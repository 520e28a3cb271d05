"""Excerpts of anyone's speech, beside what a target voice should make of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from affetto_models.pipelines.dualvc.recogniser import BINS, Recogniser
from affetto_spec.arrays import excerpt, mask
from affetto_spec.pipelines.dualvc import AHEAD_SAMPLES
from affetto_spec.shared.mel import HOP_SAMPLES, PADDING_MEL, SAMPLE_RATE
from affetto_training import augmentation
from affetto_training.corpus.alignment import SILENCE
from affetto_training.corpus.voices import balanced
from affetto_training.dualvc.teacher import Target
from affetto_training.fastspeech.batches import excerpt_start, groups_of
from affetto_training.fastspeech.examples import Corpus, Example

FRAMES, MARGIN_FRAMES = 112, 16
SHARES = (0.27, 0.63, 0.1)
OWN_VOICE_SHARE, NOISE_ONLY_SHARE = 0.75, 0.02
MAX_WARP, MAX_STRETCH = 1.2, 1.18


class Batch(NamedTuple):
    windows: Tensor
    """These are the source's samples for each frame."""
    phonemes: Tensor
    voice: Tensor
    f0_hz: Tensor
    mel: Tensor

    def heard_by(self, recogniser: Recogniser) -> Tensor:
        """Return the recogniser's log mel of the source, as if from another mouth and room."""
        spectra = recogniser.magnitudes(self.windows.float())
        return recogniser.log_mel(
            augmentation.distort(spectra, SAMPLE_RATE / 2 / BINS, MAX_WARP)[0]
        )


class Batches:
    def __init__(self, corpus: Corpus, targets: Sequence[Target]) -> None:
        self._corpus, self._parallel = corpus, targets
        self._speakers = list(corpus.inventory.voices.values())
        lengths = torch.tensor([float(len(target.mel)) for target in targets])
        self._weights = balanced(lengths, torch.tensor(groups_of(corpus)), SHARES)

    def draw(self, size: int) -> Batch:
        indices = torch.multinomial(self._weights, size, replacement=True).tolist()
        examples = [self._corpus.examples[index] for index in indices]
        positions = np.stack([self._positions(example) for example in examples])
        firsts = np.array([[example.first_frame + 0.5] for example in examples])
        ends = (positions + firsts) * HOP_SAMPLES + AHEAD_SAMPLES * np.diff(positions[:, :2])
        windows = augmentation.windows(examples, ends, 2 * BINS)
        columns = zip(*map(self._targets, indices, positions), strict=True)
        return Batch(windows, *(torch.from_numpy(np.stack(column)) for column in columns))

    def _positions(self, example: Example) -> NDArray[np.float64]:
        """Return positions in the example's frames. A stride other than 1 changes the tempo."""
        stride = MAX_STRETCH ** float(augmentation.uniform(1, -1, 1))
        length = int(example.counts.sum()) + 2 * MARGIN_FRAMES
        first = excerpt_start(length, int(FRAMES * stride)) - MARGIN_FRAMES
        if torch.rand(()) < NOISE_ONLY_SHARE:
            first = -4 * FRAMES - example.first_frame
        return np.asarray(first + np.arange(FRAMES) * stride, np.float64)

    def _targets(self, index: int, positions: NDArray[np.float64]) -> tuple[NDArray[Any], ...]:
        example, means = self._corpus.examples[index], self._corpus.mean_log_f0
        voice, said = self._parallel[index]
        if example.speaker in self._speakers and torch.rand(()) < OWN_VOICE_SHARE:
            voice = self._speakers.index(example.speaker)
        recorded = self._speakers[voice] == example.speaker
        nearest, below = positions.round().astype(int), np.floor(positions).astype(int)
        span = below[0], below[-1] + 2
        mel = example.mel(np.arange(*span)) if recorded else excerpt(said.numpy(), *span)
        mel = PADDING_MEL + (mel.astype(np.float32) - PADDING_MEL) * mask(len(said), *span)[:, None]
        rows, weight = below - span[0], (positions - below).astype(np.float32)[:, None]
        phonemes = np.where(example.sounds, example.ids, SILENCE).repeat(example.counts)
        return (
            excerpt(phonemes, *span)[nearest - span[0]],
            np.array(voice),
            example.f0_hz(nearest) * np.exp(means[self._speakers[voice]] - means[example.speaker]),
            mel[rows] + (mel[rows + 1] - mel[rows]) * weight,
        )
