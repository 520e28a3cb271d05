"""A pretrained recogniser listens to the converter's mel, and says what it misses of the words."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from affetto_spec.shared.mel import HOP_SAMPLES, SAMPLE_RATE, band_edges_hz
from affetto_training import whisper
from affetto_training.trainer import Trainer

MODEL, LAYERS = "openai/whisper-tiny", (3, 4)
WINDOW_SPREAD_HZ, POWER_GAIN = 25.0, 150 / 40
"""How far Whisper's window spreads a harmonic, and what its mel reads of noise of unit power."""
QUIET_POWER = 1e-7
JOINED_ROWS = 2
"""These are heard end to end, since Whisper makes little of a few words alone."""
MAX_OVER_MEDIAN = 2.5


def steadied(frames: Tensor) -> Tensor:
    """Limit each frame's gradient. Whisper's is hundreds of times the usual in a few frames."""

    def limit(gradient: Tensor) -> Tensor:
        norms = gradient.float().norm(dim=2, keepdim=True) + 1e-12
        scale = (MAX_OVER_MEDIAN * norms.median() / norms).clamp(max=1)
        limited: Tensor = gradient * scale.to(gradient.dtype)
        return limited

    frames.register_hook(limit)
    return frames


class Listener:
    def __init__(self, trainer: Trainer) -> None:
        self._encoder = whisper.Encoder(MODEL, LAYERS, trainer.device)
        self._autocast = trainer.autocast
        ours, edges = band_edges_hz()[1:-1], band_edges_hz(0.0, SAMPLE_RATE / 2)
        spread = np.maximum((edges[2:] - edges[:-2]) / 5, WINDOW_SPREAD_HZ)[:, None]
        weights = np.exp(-0.5 * ((edges[1:-1, None] - ours) / spread) ** 2)
        bands = POWER_GAIN * np.where(weights > 1e-3, weights, 0)
        bands /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        self._bands = torch.tensor(np.float32(bands), device=trainer.device)

    def _hear(self, mel: Tensor) -> Tensor:
        """Turn a log mel `(rows, frames, bands)` into `(steps, rows, features)`."""
        steps = mel.shape[1] * HOP_SAMPLES // whisper.STEP_SAMPLES
        power = self._bands @ (2 * interpolate(mel.mT, 2 * steps, mode="linear")).exp()
        joined = torch.cat(power.chunk(JOINED_ROWS), dim=2) + QUIET_POWER
        with self._autocast():
            heard = torch.cat(self._encoder(joined), dim=2).float()
        return torch.cat(heard.chunk(JOINED_ROWS), dim=1)

    def missed(self, made: Tensor, said: Tensor) -> Tensor:
        """Return a loss for each row. What differs all through a row is its voice, and is free."""
        with torch.no_grad():
            wanted = self._hear(said)
        off = (self._hear(made) - wanted) / wanted.std(dim=(0, 1))
        return (off - off.mean(dim=0)).square().mean(dim=(0, 2))
