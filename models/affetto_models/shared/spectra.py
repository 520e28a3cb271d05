"""Fourier transforms that can be exported: an FFT in PyTorch, and a matrix in a graph.

TensorRT has no DFT operator.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding


class _Basis(nn.Module):
    """The matrix is looked up in one cycle, so that a trace holds the cycle and not the matrix."""

    cycle: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        angles = 2 * np.pi * np.arange(size) / size
        cycle = np.stack([np.cos(angles), -np.sin(angles)], axis=1).round(12)
        self.register_buffer("cycle", torch.tensor(cycle).float(), persistent=False)

    def basis(self, samples: int, bins: int) -> Tensor:
        """Return `(samples, 2, bins)`: each bin's real and imaginary part of a unit sample."""
        steps = torch.arange(samples)[:, None] * torch.arange(bins) % self.size
        return embedding(steps, self.cycle).mT


class RealDft(_Basis):
    """Takes the first `bins` of windowed segments, which are padded to `size`."""

    window: Tensor

    def __init__(self, window: NDArray[np.float64], size: int, bins: int | None = None) -> None:
        super().__init__(size)
        self.bins = bins or size // 2 + 1
        self.register_buffer("window", torch.tensor(window).float(), persistent=False)

    def forward(self, segments: Tensor) -> tuple[Tensor, Tensor]:
        """Return the real and the imaginary parts, each `(..., bins)`."""
        if torch.compiler.is_exporting():
            matrix = self.basis(len(self.window), self.bins).flatten(1) * self.window[:, None]
            real, imaginary = (segments @ matrix).chunk(2, dim=-1)
            return real, imaginary
        spectrum = torch.fft.rfft(segments * self.window, self.size)[..., : self.bins]
        return spectrum.real, spectrum.imag


class InverseDft(_Basis):
    """Makes `size` samples from `bins`, and so resamples where those do not match."""

    weights: Tensor

    def __init__(self, bins: int, size: int) -> None:
        super().__init__(size)
        weights = np.where(2 * np.arange(bins) % size, 2, 1) / size
        self.register_buffer("weights", torch.tensor(weights).float(), persistent=False)

    def forward(self, real: Tensor, imaginary: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            # Cosines are even in time and sines odd, so half of each matrix gives both halves.
            cosines, sines = (
                self.basis(self.size // 2 + 1, len(self.weights)) * self.weights
            ).unbind(1)
            even, odd = real @ cosines.T, imaginary @ sines.T
            return torch.cat([even + odd, (even - odd)[..., 1:-1].flip(-1)], dim=-1)
        samples: Tensor = torch.fft.irfft(torch.complex(real, imaginary), self.size)
        return samples


class Magnitudes(nn.Module):
    """Short-time magnitudes, in which white noise reads about its own standard deviation."""

    def __init__(self, window_samples: int, fft_samples: int, bins: int) -> None:
        super().__init__()
        hann = np.hanning(window_samples + 1)[:-1]
        self.dft = RealDft(hann / np.linalg.norm(hann), fft_samples, bins)

    def forward(self, windows: Tensor) -> Tensor:
        """Turn `(..., window_samples)` into `(..., bins)`."""
        real, imaginary = self.dft(windows)
        magnitudes: Tensor = (real * real + imaginary * imaginary).sqrt()
        return magnitudes
