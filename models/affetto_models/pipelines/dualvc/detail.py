"""The source's own articulation, added back after the decoder.

A recogniser this small mishears, and the decoder then says the wrong sound clearly. So the output
moves part of the way to the source's spectral envelope, less what belongs to its speaker: the
harmonics, the length of the vocal tract, and the mean difference between the two so far. A small
network says how far, for each frame and band: far where a word is at stake, and else hardly.
"""

import numpy as np
import torch
from torch import Tensor, nn

from affetto_models.pipelines.dualvc.recogniser import Block
from affetto_models.shared.envelope import log_envelope, smoothing_matrix
from affetto_models.shared.streaming import Carry, Memory, frame_by_frame
from affetto_spec.shared.mel import BANDS, FLOOR, MEL_CENTRE, band_edges_hz

WIDTH, KNOTS = 96, 10
UNTRAINED_SHARES, FADES_IN_HZ = (0.02, 0.5), (200.0, 700.0)
"""Lower down are the first harmonics and formant, by which a voice is known."""
# Formants move by about this power of the pitch's ratio.
FORMANT_POWER, WARP_STEP, WARPS = 0.25, 0.1, (-2, -1, 0, 1, 2)
MEMORY_FRAMES, MAX_CHANGE = 60, 3.0
SPEECH_MEL = -5.5


class Detail(nn.Module):
    smooth: Tensor
    warps: Tensor
    steps: Tensor
    knots: Tensor
    prior: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.pre, self.block = nn.Linear(4 * BANDS, WIDTH), Block(WIDTH)
        self.norm, self.out = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, KNOTS)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)
        shares = np.interp(band_edges_hz()[1:-1], FADES_IN_HZ, UNTRAINED_SHARES)
        apart = torch.linspace(0, KNOTS - 1, BANDS) - torch.arange(KNOTS)[:, None]
        constants = {
            "smooth": smoothing_matrix(),
            "warps": torch.cat([smoothing_matrix(WARP_STEP * step) for step in WARPS], dim=1),
            "steps": torch.tensor(WARPS),
            "knots": (1 - apart.abs()).relu(),
            "prior": torch.tensor(shares).logit(),
        }
        for name, values in constants.items():
            self.register_buffer(name, values.float(), persistent=False)

    def forward(
        self, mel: Tensor, source: Tensor, cut: Tensor, pitch_ratio: Tensor, memory: Memory
    ) -> Tensor:
        """The log mels and the restorer's `cut` of the source are `(batch, frames, bands)`, and
        `pitch_ratio` is `(batch, frames, 1)`.
        """
        warp = (pitch_ratio.log() * (FORMANT_POWER / WARP_STEP)).clamp(
            float(WARPS[0]), float(WARPS[-1])
        )
        weights = (1 - (warp - self.steps).abs()).relu()[..., None]
        moved = ((source.exp() @ self.warps).unflatten(2, (-1, BANDS)) * weights).sum(dim=2)
        envelope = log_envelope(mel, self.smooth)
        difference = (moved + FLOOR).log() - envelope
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
        usual, unusual = difference - unusual, unusual.clamp(-MAX_CHANGE, MAX_CHANGE)
        shape = usual - usual.mean(dim=2, keepdim=True)
        x = self.pre(torch.cat([unusual, shape / 2, (envelope - MEL_CENTRE) / 2, cut], dim=2))
        shares = (self.out(self.norm(self.block(x, memory))) @ self.knots + self.prior).sigmoid()
        detailed: Tensor = mel + shares * speech * unusual
        return detailed
