"""The recogniser learns to hear in a poor recording what it hears in the clean one.

The converter then needs no more training, since its input stays what it was.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.fft import irfft, rfft
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, pad

from affetto_models.pipelines.dualvc.model import DualVc
from affetto_models.pipelines.dualvc.recogniser import BINS, Recogniser
from affetto_models.shared.pitch import WINDOW_HOPS
from affetto_models.shared.streaming import Memory
from affetto_spec.pipelines.dualvc import AHEAD_SAMPLES
from affetto_spec.shared.mel import BANDS, HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ
from affetto_training.corpus.features import Clip
from affetto_training.corpus.layouts import NEUTRAL
from affetto_training.corpus.voices import balanced
from affetto_training.dualvc.bank import MARGIN_FRAMES, Bank, at
from affetto_training.dualvc.degradation import raise_pitch, record_again, uniform
from affetto_training.muon import muon
from affetto_training.pitch import tracking_losses
from affetto_training.trainer import Losses, Trainer, optimise

GROUPS, GROUP_ROWS, FRAMES, SETTLING_FRAMES = 4, 4, 128, 6
SHARES = (0.85, 0.15)
"""Of those who only read, and of actors."""
HOPS = range(216, 305, 8)
"""A group is played at one of these many samples to a hop, which moves its pitch and formants."""
RAISED_ROWS, RAISED_HZ, MAX_RAISE = slice(1, None, 2 * GROUPS), (280.0, 540.0), 2.6
NOISE_ONLY_SHARE, TRUST_SPREAD = 0.03, 0.4
PIECE_FRAMES, CONTEXT_FRAMES, AHEAD_FRAMES = 4096, 64, AHEAD_SAMPLES // HOP_SAMPLES
KEPT = 0.5
"""The share of the recogniser's change that is kept. All of it costs words in clean speech."""
WEIGHTS = {"features": 1.0, "trust": 0.1, "pitch": 0.1, "voicing": 0.2}


class Batch(NamedTuple):
    heard: Tensor
    """Samples `(rows, FRAMES * hop)`, which run `AHEAD_SAMPLES` ahead of the frames."""
    dry: Tensor
    positions: Tensor
    """Where each frame is in the bank."""
    pitch_ratio: Tensor


def _group(bank: Bank, weights: Tensor, rows: int, hop: int) -> tuple[Tensor, ...]:
    """Return waves, each frame's position in the bank, and the speed."""
    firsts = bank.choose(weights, rows, FRAMES)
    firsts = firsts.where(uniform(firsts, 0, 1) > NOISE_ONLY_SHARE, MARGIN_FRAMES // 4)
    offsets = torch.arange(FRAMES * hop, device=bank.device) + HOP_SAMPLES // 2
    wave, speed = bank.samples.view(-1)[firsts * HOP_SAMPLES + offsets].float(), hop / HOP_SAMPLES
    wave = irfft(rfft(wave), FRAMES * HOP_SAMPLES) / speed
    steps = torch.arange(FRAMES, dtype=torch.float64, device=bank.device) + 1 - AHEAD_FRAMES
    return wave, firsts + steps * speed, torch.full_like(wave[:, :1], speed)


def draw(bank: Bank, weights: Tensor, group_rows: int) -> Batch:
    """Rows take the groups in turn. The first group is played as it was recorded."""
    hops = HOP_SAMPLES, *(HOPS[n] for n in torch.randint(len(HOPS), (GROUPS - 1,)).tolist())
    groups = [_group(bank, weights, group_rows, hop) for hop in hops]
    wave, positions, speed = (torch.stack(x, 1).flatten(0, 1) for x in zip(*groups, strict=True))
    hop_centres = (positions + speed * (AHEAD_FRAMES - 0.5))[RAISED_ROWS]
    log_f0, voiced = (at(column, hop_centres)[..., 0] for column in (bank.log_f0, bank.voiced))
    low_hz = log_f0.exp() * speed[RAISED_ROWS]
    ratio = (uniform(low_hz, *RAISED_HZ) / low_hz.mean(1, keepdim=True)).clamp(1, MAX_RAISE)
    wave[RAISED_ROWS] = raise_pitch(wave[RAISED_ROWS], low_hz, voiced, ratio)
    speed[RAISED_ROWS] *= ratio
    return Batch(*record_again(wave), positions, speed[..., None])


def _windows(waves: Tensor) -> Tensor:
    return Memory().of(nn.Identity()).taps(waves.unflatten(1, (-1, HOP_SAMPLES)), WINDOW_HOPS)


def _log_mel(recogniser: Recogniser, waves: Tensor) -> Tensor:
    return recogniser.log_mel(recogniser.magnitudes(_windows(waves)[..., -2 * BINS :]))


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


def harden(trainer: Trainer, share: float, model: DualVc, clips: Sequence[Clip]) -> None:
    """The pitch tracker learns beside it, and a head must tell which bands are clean."""
    recogniser, tracker, bank = model.recogniser, model.tracker, Bank(clips, trainer.device)
    clean = trainer.cached("clean", lambda: clean_features(trainer, recogniser, bank))
    clean, recordings = clean.to(bank.device), [clip.recording for clip in clips]
    actors = {r.speaker for r in recordings if r.emotion != NEUTRAL}
    acts = torch.tensor([r.speaker in actors for r in recordings]).long()
    weights = balanced(bank.lengths.cpu().float(), acts, SHARES).to(bank.device)
    before = {name: x.clone() for name, x in recogniser.state_dict().items()}
    head = nn.Linear(model.config.sizes.recogniser_width, BANDS).to(bank.device)
    parts = nn.ModuleList([recogniser, tracker, head])
    optimisers = muon(parts, 1e-3)

    def step() -> Losses:
        batch = draw(bank, weights, GROUP_ROWS * trainer.scale)
        heard, dry = _log_mel(recogniser, batch.heard), _log_mel(recogniser, batch.dry)
        with trainer.autocast():
            hidden = recogniser.listen(heard, Memory())
            made = recogniser.narrow(hidden), head(hidden)
        alike = (-0.5 * ((heard - dry) / TRUST_SPREAD).square()).exp()
        alike = pad(alike, (0, 0, AHEAD_FRAMES - 1, 1 - AHEAD_FRAMES))
        features, trust, wanted, alike = (
            x[:, SETTLING_FRAMES:].float() for x in (*made, at(clean, batch.positions), alike)
        )
        f0_hz = at(bank.log_f0, batch.positions).exp() * batch.pitch_ratio
        labels = f0_hz.clamp(MIN_F0_HZ, MAX_F0_HZ), at(bank.voiced, batch.positions)[..., 0]
        losses = {
            "features": 1 - cosine_similarity(features, wanted, dim=2).mean(),
            "trust": binary_cross_entropy_with_logits(trust, alike),
            **tracking_losses(trainer, tracker, tracker.magnitudes(_windows(batch.heard)), *labels),
        }
        total = torch.stack([weight * losses[name] for name, weight in WEIGHTS.items()]).sum()
        optimise(optimisers, total, max_norm=1.0)
        return losses

    trainer.fit("hardening", share, [parts], optimisers, step)
    after = recogniser.state_dict()
    recogniser.load_state_dict({name: x.lerp(after[name], KEPT) for name, x in before.items()})
