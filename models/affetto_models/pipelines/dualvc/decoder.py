"""The decoder: dual-mode convolutions draft each mel frame, and an autoregressive GRU amends it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from affetto_models.pipelines.dualvc.config import Sizes
from affetto_models.pipelines.dualvc.encoder import DualModeConv
from affetto_models.shared.harmonics import HarmonicRipple
from affetto_models.shared.streaming import Carry, Gru, Memory, frame_by_frame
from affetto_spec.pipelines.dualvc import MODES, Mode
from affetto_spec.shared.mel import BANDS, MEL_CENTRE

KERNEL, VOICE_WIDTH, PRENET_WIDTH = 5, 32, 32
FED_BACK = 1 / 6
"""The last frame is this far from the draft to the output, as it is on average in training."""


class Autoregression(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.prenet = nn.Linear(BANDS, PRENET_WIDTH)
        self.gru, self.out = Gru(inputs + PRENET_WIDTH, width), nn.Linear(width, BANDS)
        nn.init.zeros_(self.out.weight)

    def _prenet(self, previous: Tensor) -> Tensor:
        heard: Tensor = self.prenet((previous - MEL_CENTRE) / 2).relu()
        return heard

    def forced(self, x: Tensor, draft: Tensor, previous: Tensor) -> Tensor:
        """This is for training, in which each frame's `previous` one is given."""
        hidden = self.gru.run(torch.cat([x, self._prenet(previous)], dim=2), Memory())
        mel: Tensor = draft + self.out(hidden).float()
        return mel

    def forward(self, x: Tensor, draft: Tensor, memory: Memory) -> Tensor:
        weights, by_row, bias, recurrent_bias = self.gru.parameters()
        own, fed_back = weights[:, :-PRENET_WIDTH], weights[:, -PRENET_WIDTH:].T.contiguous()
        recurrent, out = by_row.T.contiguous(), self.out.weight.T.contiguous()
        width, out_bias = self.gru.hidden_size, self.out.bias

        def step(carry: Carry, frame: Tensor) -> tuple[Carry, Tensor]:
            hidden, previous = carry
            gates = frame[:, BANDS:] + self._prenet(previous) @ fed_back
            carried = hidden @ recurrent + recurrent_bias
            opened = (gates[:, : 2 * width] + carried[:, : 2 * width]).sigmoid()
            new = (gates[:, 2 * width :] + opened[:, :width] * carried[:, 2 * width :]).tanh()
            hidden = new + opened[:, width:] * (hidden - new)
            change = hidden @ out + out_bias
            return (hidden, frame[:, :BANDS] + FED_BACK * change), frame[:, :BANDS] + change

        frames = torch.cat([draft, linear(x, own, bias)], dim=2)
        gru_state, last_frame = memory.of(self.gru), memory.of(self, "last_frame")
        start = gru_state.recall(x, width), last_frame.recall(x, BANDS) + MEL_CENTRE
        (hidden, last), mel = frame_by_frame(step, start, frames)
        gru_state.keep(hidden)
        last_frame.keep(last - MEL_CENTRE)
        return mel


class Decoder(nn.Module):
    def __init__(self, sizes: Sizes, voices: int) -> None:
        super().__init__()
        width, blocks = sizes.decoder_width, range(sizes.decoder_blocks)
        self.voices = nn.Embedding(voices, VOICE_WIDTH)
        self.pre = nn.Linear(sizes.bottleneck + VOICE_WIDTH, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in blocks)
        self.blocks = nn.ModuleList(
            DualModeConv(width, 3 * width // 2, width, KERNEL) for _ in blocks
        )
        self.ripple, self.pitch_in = HarmonicRipple(), nn.Linear(BANDS + 1, width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.norm, self.out = nn.LayerNorm(width), nn.Linear(width, 2 * BANDS)
        self.autoregression = Autoregression(width, sizes.autoregressive_width)
        self._block_lag = dict(zip(MODES, (0, KERNEL // 2), strict=True))
        self.lag = {mode: lag * len(blocks) for mode, lag in self._block_lag.items()}

    def convolve(self, z: Tensor, voice: Tensor, mode: Mode, memory: Memory) -> Tensor:
        """Run the layers that differ between the modes."""
        embedding = self.voices(voice)[:, None].expand(-1, z.shape[1], -1)
        x: Tensor = self.pre(torch.cat([z, embedding.to(z.dtype)], dim=2))
        for norm, block in zip(self.norms, self.blocks, strict=True):
            x = memory.of(block).delay(x, self._block_lag[mode]) + block(norm(x), mode, memory)
        return x

    def forward(self, x: Tensor, f0_hz: Tensor) -> tuple[Tensor, Tensor]:
        """Go from `convolve` to the autoregression's input and the draft log mel."""
        ripple, pitch = self.ripple.conditioning(f0_hz)
        x = x + self.pitch_in(pitch)
        x = self.norm(x + self.mix(x))
        with torch.autocast(x.device.type, enabled=False):
            envelope, depth = self.out(x.float()).chunk(2, dim=2)
        return x, MEL_CENTRE + 2 * envelope + (1 + depth) * ripple
