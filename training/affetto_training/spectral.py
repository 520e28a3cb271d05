"""Distances between waveforms that do not depend on phase."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import l1_loss, pad

from affetto_spec import mel

# About 80 dB under full scale: differences in what nobody hears should not drive training.
FLOOR = 1e-4


def magnitudes(wave: Tensor, fft_size: int) -> Tensor:
    """Scaled so that white noise has the same level at every size."""
    window = torch.hann_window(fft_size, device=wave.device)
    bins = torch.stft(
        wave, fft_size, fft_size // 4, window=window, normalized=True, return_complex=True
    )
    return (bins.real.square() + bins.imag.square() + FLOOR**2).sqrt()


def log_mel(wave: Tensor) -> Tensor:
    """`affetto_spec.mel.log_mel` with gradients: `(batch, frames, bands)`."""
    margin = (mel.FFT_SAMPLES - mel.HOP_SAMPLES) // 2
    frames = pad(wave, (margin, margin)).unfold(1, mel.FFT_SAMPLES, mel.HOP_SAMPLES)
    bins = torch.fft.rfft(frames * wave.new_tensor(mel.window()))
    power = bins.real.square() + bins.imag.square() + (mel.FLOOR / 100) ** 2
    bands: Tensor = power.sqrt() @ wave.new_tensor(mel.filter_bank()).T
    return (bands + mel.FLOOR).log()


def multi_resolution_loss(fake: Tensor, real: Tensor, fft_sizes: Sequence[int]) -> Tensor:
    """Log-magnitude L1 plus spectral convergence, over `(batch, samples)`."""
    losses = []
    for fft_size in fft_sizes:
        ours, theirs = magnitudes(fake, fft_size), magnitudes(real, fft_size)
        losses.append(l1_loss(ours.log(), theirs.log()) + (ours - theirs).norm() / theirs.norm())
    return torch.stack(losses).mean()
