"""Fourier transforms that can be exported: an FFT in PyTorch, and a matrix in a graph.

TensorRT has no DFT operator.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class RealDft(nn.Module):
    """Takes the first `bins` of windowed segments, which are padded to `size`."""

    window: Tensor
    matrix: Tensor

    def __init__(self, window: NDArray[np.float64], size: int, bins: int | None = None) -> None:
        super().__init__()
        self.size, self.bins = size, bins
        basis = np.fft.rfft(np.diag(window), size)[:, :bins]
        for name, values in (("window", window), ("matrix", np.hstack([basis.real, basis.imag]))):
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(self, segments: Tensor) -> tuple[Tensor, Tensor]:
        """Return the real and the imaginary parts, each `(..., bins)`."""
        if torch.compiler.is_exporting():
            real, imaginary = (segments @ self.matrix).chunk(2, dim=-1)
            return real, imaginary
        spectrum = torch.fft.rfft(segments * self.window, self.size)[..., : self.bins]
        return spectrum.real, spectrum.imag


class InverseDft(nn.Module):
    """Makes `size` samples from `bins`, and so resamples where those do not match."""

    matrix: Tensor

    def __init__(self, bins: int, size: int) -> None:
        super().__init__()
        self.size = size
        matrix = np.fft.irfft(np.concatenate([np.eye(bins), 1j * np.eye(bins)]), size)
        self.register_buffer("matrix", torch.tensor(matrix).float(), persistent=False)

    def forward(self, real: Tensor, imaginary: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return torch.cat([real, imaginary], dim=-1) @ self.matrix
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
