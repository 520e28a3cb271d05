"""The source's own articulation, added back after the decoder.

A recogniser this small mishears, and the decoder then says the wrong sound clearly. So the output
moves part of the way to the source's spectral envelope, less what belongs to its speaker: the
harmonics, the length of the vocal tract, and the mean difference between the two so far.
"""

import numpy as np
import torch
from torch import Tensor, nn

from affetto_models.shared.envelope import log_envelope, smoothing_matrix
from affetto_models.shared.streaming import Carry, Memory, frame_by_frame
from affetto_spec.shared.mel import BANDS, FLOOR, band_edges_hz

SHARE = 0.5
# Lower down are the first harmonics and formant, by which a voice is known.
FADES_IN_HZ = (200.0, 700.0)
# Formants move by about this power of the pitch's ratio.
FORMANT_POWER, WARP_STEP, WARPS = 0.25, 0.1, (-2, -1, 0, 1, 2)
MEMORY_FRAMES, MAX_CHANGE = 60, 3.0
SPEECH_MEL = -5.5


class Detail(nn.Module):
    smooth: Tensor
    warps: Tensor
    steps: Tensor
    shares: Tensor

    def __init__(self) -> None:
        super().__init__()
        constants = {
            "smooth": smoothing_matrix(),
            "warps": torch.cat([smoothing_matrix(WARP_STEP * step) for step in WARPS], dim=1),
            "steps": torch.tensor(WARPS),
            "shares": torch.tensor(np.interp(band_edges_hz()[1:-1], FADES_IN_HZ, (0, SHARE))),
        }
        for name, values in constants.items():
            self.register_buffer(name, values.float(), persistent=False)

    def forward(self, mel: Tensor, source: Tensor, pitch_ratio: Tensor, memory: Memory) -> Tensor:
        """Both log mels are `(batch, frames, bands)`, and `pitch_ratio` is `(batch, frames, 1)`."""
        warp = (pitch_ratio.log() * (FORMANT_POWER / WARP_STEP)).clamp(
            float(WARPS[0]), float(WARPS[-1])
        )
        weights = (1 - (warp - self.steps).abs()).relu()[..., None]
        moved = ((source.exp() @ self.warps).unflatten(2, (-1, BANDS)) * weights).sum(dim=2)
        difference = (moved + FLOOR).log() - log_envelope(mel, self.smooth)
        speech = (3 * (mel.amax(dim=2, keepdim=True) - SPEECH_MEL)).sigmoid()

        def step(carry: Carry, frame: Tensor) -> tuple[Carry, Tensor]:
            (mean, count), now, weight = carry, frame[:, :BANDS], frame[:, BANDS:]
            count = count + weight * (1 - count / MEMORY_FRAMES)
            mean = mean + (now - mean) * (weight / (count + 1e-6))
            return (mean, count), now - mean

        means, counts = memory.of(self, "mean"), memory.of(self, "count")
        start = means.recall(mel, BANDS), counts.recall(mel, 1)
        carry, unusual = frame_by_frame(step, start, torch.cat([difference, speech], dim=2))
        means.keep(carry[0])
        counts.keep(carry[1])
        return mel + self.shares * speech * unusual.clamp(-MAX_CHANGE, MAX_CHANGE)
