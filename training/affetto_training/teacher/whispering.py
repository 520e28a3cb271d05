"""A whisper, which Kokoro cannot give: noise, shaped by the formants of its speech."""

import numpy as np
import torch
from torch import Tensor

from affetto_training.teacher.kokoro import SAMPLE_RATE

FFT_SAMPLES, HOP_SAMPLES, SMOOTHING_HZ = 512, 120, 90.0
TILT_HZ, TILT_DB = (0, 250, 500, 900, 1500), (-36, -26, -13, -4, 0)
"""With no pulses from the glottis, little is left below the first formant."""


def whispered(waves: Tensor) -> Tensor:
    """Take and return `(batch, samples)`."""
    window = torch.hann_window(FFT_SAMPLES, device=waves.device)
    speech, noise = (
        torch.stft(x, FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True)
        for x in (waves, torch.randn_like(waves))
    )
    hz = np.fft.rfftfreq(FFT_SAMPLES, 1 / SAMPLE_RATE)
    blur = np.exp(-0.5 * ((hz[:, None] - hz) / SMOOTHING_HZ) ** 2)
    tilt = 10 ** (np.interp(hz, TILT_HZ, TILT_DB) / 10) / blur.sum(axis=1)
    envelope = (waves.new_tensor(tilt[:, None] * blur) @ speech.abs().square()).sqrt()
    return torch.istft(
        noise * envelope, FFT_SAMPLES, HOP_SAMPLES, window=window, length=waves.shape[1]
    )
