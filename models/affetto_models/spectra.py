"""Short-time magnitudes inside a graph."""

import numpy as np
import torch
from torch import Tensor, nn


class Magnitudes(nn.Module):
    """An FFT in PyTorch, and the same as a matrix when exported: TensorRT has no DFT.

    White noise reads about its own standard deviation.
    """

    window: Tensor
    matrix: Tensor

    def __init__(self, window_samples: int, fft_samples: int, bins: int) -> None:
        super().__init__()
        self.fft_samples, self.bins = fft_samples, bins
        hann = np.hanning(window_samples + 1)[:-1]
        window = hann / np.linalg.norm(hann)
        basis = np.fft.rfft(np.diag(window), fft_samples)[:, :bins]
        for name, values in (("window", window), ("matrix", np.hstack([basis.real, basis.imag]))):
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        """`(..., window_samples)` to `(..., bins)`."""
        if torch.compiler.is_exporting():
            real, imaginary = (windows @ self.matrix).chunk(2, dim=-1)
        else:
            spectrum = torch.fft.rfft(windows * self.window, self.fft_samples)[..., : self.bins]
            real, imaginary = spectrum.real, spectrum.imag
        return (real * real + imaginary * imaginary).sqrt()
