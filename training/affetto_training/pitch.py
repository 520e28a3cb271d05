"""Teaching the causal pitch tracker what Praat finds with the whole recording before it."""

import math

import numpy as np
import torch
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


def fit_tracker(
    trainer: Trainer, share: float, tracker: PitchTracker, corpus: Corpus, ahead_samples: int
) -> None:
    """Each frame's window ends `ahead_samples` past the centre of the frame that it describes."""
    optimisers, device = muon(tracker, 4e-3), trainer.device

    def step() -> Losses:
        examples = [corpus.examples[i] for i in torch.randint(len(corpus.examples), (BATCH,))]
        firsts = [int(torch.randint(len(e.clip.mel), ())) - FRAMES // 2 for e in examples]
        ends = (np.add.outer(firsts, np.arange(FRAMES)) + 0.5) * HOP_SAMPLES + ahead_samples
        cuts = [(e.clip, first, first + FRAMES) for e, first in zip(examples, firsts, strict=True)]
        f0_hz = torch.tensor(np.stack([excerpt(c.f0_hz, *span) for c, *span in cuts]))[..., None]
        voiced = torch.tensor(np.stack([excerpt(c.voiced, *span) for c, *span in cuts]))
        voiced, ratio = voiced.float().to(device), MAX_WARP ** augmentation.uniform(BATCH, -1, 1)
        spectra = tracker.magnitudes(
            augmentation.windows(examples, ends, WINDOW_HOPS * HOP_SAMPLES, device)
        )
        spectra = augmentation.record_again(
            augmentation.warp(spectra, ratio), SAMPLE_RATE / FFT_SAMPLES
        )
        with trainer.autocast():
            pitch, voicing = tracker.logits(spectra, Memory())
        off = ((f0_hz * ratio).clamp(min=1).to(device) / tracker.candidates_hz).log()
        wanted = (-0.5 * (off / LABEL_SPREAD).square()).clamp(min=math.log(1e-12)).softmax(dim=2)
        errors = cross_entropy(pitch.flatten(0, 1), wanted.flatten(0, 1), reduction="none")
        losses = {
            "pitch": masked_mean(errors, voiced.flatten()),
            "voicing": binary_cross_entropy_with_logits(voicing[..., 0], voiced),
        }
        optimise(optimisers, losses["pitch"] + 2 * losses["voicing"])
        return losses

    trainer.fit("pitch", share, [tracker], optimisers, step)
