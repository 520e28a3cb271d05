"""The parts that listen learn to keep the words of a poor recording. The voices stay as they are.

First the restorer learns to clean the mel, and the tracker to find the pitch. Then the restorer,
the recogniser and the detail learn together, from a pretrained recogniser that hears both the clean
source and the conversion of the poor one.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, pad

from affetto_models.pipelines.dualvc.model import MAX_PITCH_RATIO, MIN_PITCH_RATIO, DualVc
from affetto_models.pipelines.dualvc.recogniser import WINDOW_HOPS, Recogniser
from affetto_models.pipelines.dualvc.restorer import LATE_FRAMES
from affetto_models.shared import pitch
from affetto_models.shared.streaming import Memory
from affetto_spec.shared.mel import HOP_SAMPLES, MEL_CENTRE, PADDING_MEL
from affetto_training.corpus.features import Clip
from affetto_training.corpus.layouts import NEUTRAL
from affetto_training.corpus.voices import balanced
from affetto_training.dualvc.bank import Bank, at
from affetto_training.dualvc.listener import Listener, steadied
from affetto_training.dualvc.spoilt import AHEAD_FRAMES, Batch, draw
from affetto_training.muon import muon
from affetto_training.pitch import tracking_losses
from affetto_training.trainer import Losses, Trainer, optimise

ROWS, CONVERTED_ROWS, SETTLING_FRAMES = 24, 8, 10
SHARES = (0.88, 0.12)
"""Of those who only read, and of actors."""
RESTORER_SHARE = 0.15
PIECE_FRAMES, CONTEXT_FRAMES = 4096, 64
LOUDNESS_POWER, OVERCUT_WEIGHT = 0.5, 1.5
"""Mels are compared as magnitudes to this power. Cutting speech counts more than leaving noise."""
POOR_LEAK_WEIGHT = 0.1
"""In a poor recording the words come first, so the source's voice may show more."""
CAUTION = 0.3
"""Taken off the log odds of the detail's shares at the end, for likeness to the target."""
WEIGHTS = {
    "restored": 3.0,
    "pitch": 0.1,
    "voicing": 0.2,
    "features": 1.2,
    "words": 0.3,
    "leak": 0.27,
}


def _windows(waves: Tensor, hops: int) -> Tensor:
    return Memory().of(nn.Identity()).taps(waves.unflatten(1, (-1, HOP_SAMPLES)), hops)


def _log_mel(recogniser: Recogniser, waves: Tensor) -> Tensor:
    return recogniser.log_mel(recogniser.magnitudes(_windows(waves, WINDOW_HOPS)))


def _late(mel: Tensor) -> Tensor:
    return pad(mel, (0, 0, LATE_FRAMES, -LATE_FRAMES), value=PADDING_MEL)


def _loudness(mel: Tensor) -> Tensor:
    return (LOUDNESS_POWER * mel[:, SETTLING_FRAMES:]).exp()


@torch.no_grad()
def clean_features(trainer: Trainer, recogniser: Recogniser, bank: Bank) -> Tensor:
    """Return what the recogniser hears in each frame of the bank."""
    pieces, half = [], HOP_SAMPLES // 2
    for first in range(0, bank.frames, PIECE_FRAMES):
        rows = torch.arange(first - CONTEXT_FRAMES, first + PIECE_FRAMES + AHEAD_FRAMES)
        wave = bank.samples[rows.clamp(0, bank.frames - 1)].view(1, -1)[:, half:-half].float()
        heard = _log_mel(recogniser, wave)
        with trainer.autocast():
            pieces.append(recogniser(heard, Memory())[0, -PIECE_FRAMES:].half().cpu())
    return torch.cat(pieces)[: bank.frames]


def _restore(trainer: Trainer, model: DualVc, batch: Batch) -> tuple[tuple[Tensor, ...], Tensor]:
    """Return what the restorer makes, and its loss."""
    heard, dry = (_log_mel(model.recogniser, waves) for waves in (batch.heard, batch.dry))
    with trainer.autocast():
        now, late, cut = model.restorer(heard, Memory())
    off = _loudness(torch.cat([now, late], dim=2)) - _loudness(torch.cat([dry, _late(dry)], dim=2))
    power = _loudness(heard).square().mean(dim=(1, 2), keepdim=True)
    return (now, late, cut), (off.where(off > 0, OVERCUT_WEIGHT * off).square() / power).mean()


def _convert(trainer: Trainer, model: DualVc, features: Tensor, batch: Batch) -> tuple[Tensor, ...]:
    """Return the decoder's live mel in voices drawn at random, and each row's ratio of pitch."""
    f0_hz, voiced = batch.f0_hz[: len(features)], batch.voiced[: len(features)] + 1e-3
    voices = torch.randint(len(model.mean_f0_hz), (len(features),), device=features.device)
    usual_hz = (f0_hz * voiced).sum(dim=1, keepdim=True) / voiced.sum(dim=1, keepdim=True)
    target_hz = model.mean_f0_hz[voices, None, None]
    f0_hz = target_hz * (f0_hz / usual_hz).clamp(MIN_PITCH_RATIO, MAX_PITCH_RATIO)
    with trainer.autocast():
        x, draft = model.decoder(
            model.encode(features, voices, "streaming", Memory()), f0_hz[..., 0]
        )
        previous = pad(draft.detach(), (0, 0, 1, -1), value=MEL_CENTRE)
        return model.decoder.autoregression.forced(x, draft, previous), target_hz / usual_hz


def _update(optimisers: Sequence[torch.optim.Optimizer], losses: Losses) -> Losses:
    total = torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum()
    optimise(optimisers, total, max_norm=1.0)
    return losses


def _fit_restorer(trainer: Trainer, share: float, model: DualVc, batches: Iterator[Batch]) -> None:
    tracker = model.tracker
    optimisers = [*muon(model.restorer, 4e-3), *muon(tracker, 7e-4)]

    def step() -> Losses:
        batch = next(batches)
        half = slice(len(batch.heard) // 2)
        spectra = tracker.magnitudes(_windows(batch.heard[half], pitch.WINDOW_HOPS))
        losses = tracking_losses(
            trainer, tracker, spectra, batch.f0_hz[half], batch.voiced[half, :, 0]
        )
        return _update(optimisers, {"restored": _restore(trainer, model, batch)[1], **losses})

    trainer.fit("restorer", share, [model.restorer, tracker], optimisers, step)


def _fit_words(
    trainer: Trainer, share: float, model: DualVc, batches: Iterator[Batch], clean: Tensor
) -> None:
    """The recogniser is also held to its features of the clean speech, which the voices know."""
    listener, rows = Listener(trainer), CONVERTED_ROWS * trainer.scale
    parts = model.restorer, model.recogniser, model.detail
    optimisers = [o for part in zip(parts, (5e-4, 5e-4, 1.5e-3), strict=True) for o in muon(*part)]

    def step() -> Losses:
        batch = next(batches)
        (now, late, cut), restored = _restore(trainer, model, batch)
        with trainer.autocast():
            features = model.recogniser(now, Memory())
        alike = cosine_similarity(features.float(), at(clean, batch.positions), dim=2)
        plain, ratio = _convert(trainer, model, steadied(features[:rows]), batch)
        made = steadied(model.detail(plain, late[:rows], cut[:rows], ratio, Memory()))
        said = _late(_log_mel(model.recogniser, batch.said[:rows]))
        leak = (_loudness(made) - _loudness(plain)).abs() / _loudness(said).mean()
        losses = {
            "restored": restored,
            "features": 1 - alike[:, SETTLING_FRAMES:].mean(),
            "words": listener.missed(made[:, SETTLING_FRAMES:], said[:, SETTLING_FRAMES:]).mean(),
            "leak": leak.where(~batch.touched[:rows, None], POOR_LEAK_WEIGHT * leak).mean(),
        }
        return _update(optimisers, losses)

    trainer.fit("words", share, parts, optimisers, step)
    model.detail.out.bias.data -= CAUTION


def harden(trainer: Trainer, share: float, model: DualVc, clips: Sequence[Clip]) -> None:
    bank, recordings = Bank(clips, trainer.device), [clip.recording for clip in clips]
    clean = trainer.cached("clean", lambda: clean_features(trainer, model.recogniser, bank))
    actors = {r.speaker for r in recordings if r.emotion != NEUTRAL}
    acts = torch.tensor([r.speaker in actors for r in recordings]).long()
    weights = balanced(bank.lengths.cpu().float(), acts, SHARES).to(bank.device)
    batches = iter(partial(draw, bank, weights, ROWS * trainer.scale), None)
    nn.ModuleList([model.encoder, model.decoder]).eval().requires_grad_(False)
    _fit_restorer(trainer, share * RESTORER_SHARE, model, batches)
    _fit_words(trainer, share * (1 - RESTORER_SHARE), model, batches, clean.to(bank.device))
