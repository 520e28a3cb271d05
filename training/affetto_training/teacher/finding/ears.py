"""What the teacher hears in a voice: statistics of Whisper's hidden states, with gradients."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from affetto_spec.shared.whisper import FFT_SAMPLES, HOP_SAMPLES, RMS, filters
from affetto_training.trainer import has_fast_bf16
from affetto_training.whisper import STEP_SAMPLES, Encoder

LAYERS = {"openai/whisper-tiny": (2, 3, 4), "openai/whisper-small": (4, 6, 8)}
BUCKET_SAMPLES = 16 * STEP_SAMPLES
NOISE_POLE = 0.8


def _mean_and_spread(x: Tensor, mask: Tensor) -> Tensor:
    share = (mask / mask.sum(dim=1, keepdim=True)).T[..., None]
    mean = (x * share).sum(dim=0)
    return torch.cat([mean, (((x - mean).square() * share).sum(dim=0) + 1e-6).sqrt()], dim=1)


class Ears:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._encoders = [Encoder(name, layers, device) for name, layers in LAYERS.items()]
        self._bands = torch.tensor(filters().T, device=device)

    def __call__(self, clips: list[Tensor], snr_db: Tensor) -> list[Tensor]:
        """Return `(clips, n)` for each of LAYERS, from trimmed clips at 16 kHz.

        They are heard over noise, or a quiet actor's room would pass for his emotion.
        """
        lengths = torch.tensor([len(clip) for clip in clips], device=self.device)[:, None]
        waves = nn.utils.rnn.pad_sequence(clips, batch_first=True).to(self.device)
        waves = pad(waves, (0, -waves.shape[1] % BUCKET_SAMPLES))
        waves = waves * (waves.square().sum(dim=1, keepdim=True) / lengths + 1e-12).rsqrt()
        noise = torch.randn(waves.shape[1] + 8, device=self.device).unfold(0, 8, 1)[:-1]
        noise = noise @ NOISE_POLE ** torch.arange(8, device=self.device)
        waves = RMS * (waves + noise / noise.std() * 10 ** (-snr_db.to(self.device)[:, None] / 20))
        window = torch.hann_window(FFT_SAMPLES, device=self.device)
        bins = torch.stft(waves, FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True)
        power = (bins.real.square() + bins.imag.square())[..., :-1]
        mel = self._bands @ power
        mask = torch.arange(0, waves.shape[1], STEP_SAMPLES, device=self.device) < lengths
        with torch.autocast(self.device.type, torch.bfloat16, has_fast_bf16(self.device.type)):
            return [_mean_and_spread(x, mask) for hear in self._encoders for x in hear(mel, mask)]
