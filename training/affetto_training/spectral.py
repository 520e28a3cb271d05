"""Distances between waveforms that do not depend on phase."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import pad

from affetto_spec.shared import mel

# About 80 dB under full scale: differences in what nobody hears should not drive training.
FLOOR = 1e-4
PUSH = 0.9
MEL_CORNER = 0.04
"""This is a share of the Nyquist frequency."""


def magnitudes(wave: Tensor, fft_size: int, overlap: int = 4) -> Tensor:
    """Scaled so that white noise has the same level at every size."""
    window = torch.hann_window(fft_size, device=wave.device)
    bins = torch.stft(
        wave, fft_size, fft_size // overlap, window=window, normalized=True, return_complex=True
    )
    return (bins.real.square() + bins.imag.square() + FLOOR**2).sqrt()


@cache
def _mel_constants(device: torch.device) -> list[Tensor]:
    return [torch.tensor(x, device=device).float() for x in (mel.window(), mel.filter_bank())]


def log_mel(wave: Tensor) -> Tensor:
    """Return `affetto_spec.shared.mel.log_mel` with gradients: `(batch, frames, bands)`."""
    margin = (mel.FFT_SAMPLES - mel.HOP_SAMPLES) // 2
    frames = pad(wave, (margin, margin)).unfold(1, mel.FFT_SAMPLES, mel.HOP_SAMPLES)
    window, filter_bank = _mel_constants(wave.device)
    bins = torch.fft.rfft(frames * window)
    power = bins.real.square() + bins.imag.square() + (mel.FLOOR / 100) ** 2
    bands: Tensor = power.sqrt() @ filter_bank.T
    return (bands + mel.FLOOR).log()


def multi_resolution_loss(fake: Tensor, real: Tensor, fft_sizes: Sequence[int]) -> Tensor:
    """Return log-magnitude L1 plus spectral convergence, over `(batch, samples)`.

    Bins count as on a mel scale. Evenly weighted, most of the loss would be about hiss.
    """
    losses = []
    for fft_size in fft_sizes:
        ours, theirs = magnitudes(fake, fft_size), magnitudes(real, fft_size)
        weights = 1 / (torch.linspace(0, 1, ours.shape[1], device=ours.device) + MEL_CORNER)
        by_bin = (ours.log() - theirs.log()).abs().mean(dim=(0, 2))
        losses.append(by_bin @ weights / weights.sum() + (ours - theirs).norm() / theirs.norm())
    return torch.stack(losses).mean()


def energy_distance(
    spectrum: Callable[[Tensor], Tensor], fake: Tensor, rival: Tensor, real: Tensor
) -> Tensor:
    """Pulls `fake` to `real` and pushes it from `rival`, another draw (Gritsenko et al., 2020).

    `spectrum` gives `(batch, frames, bins)`. Without the push, the best answer to noise would be
    its mean spectrum, which is a buzz.
    """
    ours = spectrum(fake)
    with torch.no_grad():
        others = spectrum(real), spectrum(rival)
    pull, push = (((ours - x).square().mean(dim=2) + 1e-4).sqrt().mean() for x in others)
    return pull - PUSH * push
