"""Teaching the causal pitch tracker what Praat finds with the whole recording before it."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from affetto_models.shared.pitch import FFT_SAMPLES, WINDOW_HOPS, PitchTracker
from affetto_models.shared.streaming import Memory
from affetto_spec.arrays import excerpt
from affetto_spec.shared.mel import HOP_SAMPLES, SAMPLE_RATE
from affetto_training import augmentation
from affetto_training.fastspeech.examples import Corpus
from affetto_training.muon import muon
from affetto_training.trainer import Losses, Trainer, masked_mean, optimise

BATCH, FRAMES = 24, 48
MAX_WARP, LABEL_SPREAD = 1.3, 0.018


class Batch(NamedTuple):
    windows: Tensor
    f0_hz: Tensor
    voiced: Tensor


def _draw(corpus: Corpus, ahead_samples: int, size: int) -> Batch:
    examples = [corpus.examples[i] for i in torch.randint(len(corpus.examples), (size,))]
    firsts = [int(torch.randint(len(e.clip.mel), ())) - FRAMES // 2 for e in examples]
    ends = (np.add.outer(firsts, np.arange(FRAMES)) + 0.5) * HOP_SAMPLES + ahead_samples
    cuts = [(e.clip, first, first + FRAMES) for e, first in zip(examples, firsts, strict=True)]
    return Batch(
        augmentation.windows(examples, ends, WINDOW_HOPS * HOP_SAMPLES),
        torch.tensor(np.stack([excerpt(c.f0_hz, *span) for c, *span in cuts]))[..., None],
        torch.tensor(np.stack([excerpt(c.voiced, *span) for c, *span in cuts])).float(),
    )


def tracking_losses(
    trainer: Trainer, tracker: PitchTracker, spectra: Tensor, f0_hz: Tensor, voiced: Tensor
) -> Losses:
    """`f0_hz` is `(rows, frames, 1)`, and `voiced` is `(rows, frames)`."""
    with trainer.autocast():
        pitch, voicing = tracker.logits(spectra, Memory())
    off = (f0_hz.clamp(min=1) / tracker.candidates_hz).log()
    wanted = (-0.5 * (off / LABEL_SPREAD).square()).clamp(min=math.log(1e-12)).softmax(dim=2)
    errors = cross_entropy(pitch.flatten(0, 1), wanted.flatten(0, 1), reduction="none")
    return {
        "pitch": masked_mean(errors, voiced.flatten()),
        "voicing": binary_cross_entropy_with_logits(voicing[..., 0], voiced),
    }


def fit_tracker(
    trainer: Trainer, share: float, tracker: PitchTracker, corpus: Corpus, ahead_samples: int
) -> None:
    """Each frame's window ends `ahead_samples` past the centre of the frame that it describes."""
    optimisers = muon(tracker, 4e-3)
    batches = trainer.feed(partial(_draw, corpus, ahead_samples), BATCH)

    def step() -> Losses:
        windows, f0_hz, voiced = next(batches)
        spectra, ratio = augmentation.distort(
            tracker.magnitudes(windows.float()), SAMPLE_RATE / FFT_SAMPLES, MAX_WARP
        )
        losses = tracking_losses(trainer, tracker, spectra, f0_hz * ratio, voiced)
        optimise(optimisers, losses["pitch"] + 2 * losses["voicing"])
        return losses

    trainer.fit("pitch", share, [tracker], optimisers, step)
