"""DualVC as it is served: samples in, and the target voice's mel and pitch out."""

import math
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from affetto_models.checkpoint import Storable
from affetto_models.pipelines.dualvc import recogniser
from affetto_models.pipelines.dualvc.config import DualVcConfig
from affetto_models.pipelines.dualvc.decoder import Decoder
from affetto_models.pipelines.dualvc.detail import Detail
from affetto_models.pipelines.dualvc.encoder import Cbhg
from affetto_models.pipelines.dualvc.restorer import Restorer
from affetto_models.shared import pitch
from affetto_models.shared.streaming import Carry, Memory, Slot, frame_by_frame
from affetto_models.shared.timbre import Timbre
from affetto_spec.pipelines.dualvc import AHEAD_SAMPLES, Mode
from affetto_spec.shared.mel import HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ, SAMPLE_RATE, SILENT_MEL

# A band's level, 80 and 70 dB under full scale, between which the output fades in.
GATE_CLOSED, GATE_OPEN = math.log(1e-4), math.log(3e-4)
PITCH_STATE = 4
GATE_FRAMES = 2 * AHEAD_SAMPLES // HOP_SAMPLES
# The source's usual pitch is the mean over about this many voiced frames, ten seconds' worth.
PITCH_MEMORY_FRAMES = 600
MIN_PITCH_RATIO, MAX_PITCH_RATIO = 0.6, 2.0


class Clone(NamedTuple):
    """This turns a stock voice into a cloned one."""

    pitch: Tensor
    """This is `(batch, 1)`, as a ratio to the stock voice's."""
    timbre: Tensor


class DualVc(Storable[DualVcConfig]):
    name, config_type = "dualvc", DualVcConfig
    mean_f0_hz: Tensor

    def __init__(self, config: DualVcConfig) -> None:
        super().__init__(config)
        self.tracker = pitch.PitchTracker()
        self.restorer, self.recogniser = Restorer(), recogniser.Recogniser(config.sizes)
        self.encoder = Cbhg(config.sizes)
        self.decoder = Decoder(config.sizes, len(config.voices))
        self.detail, self.timbre = Detail(), Timbre()
        self.register_buffer("mean_f0_hz", torch.full((len(config.voices),), 170.0))

    def inherited_state(self) -> dict[str, Tensor]:
        """A checkpoint from before these two parts had weights gets them untrained."""
        state = self.state_dict()
        return {name: x for name, x in state.items() if name.startswith(("restorer.", "detail."))}

    def lag_frames(self, mode: Mode) -> int:
        return self.encoder.lag[mode] + self.decoder.lag[mode]

    def forward(
        self, hops: Tensor, voice: Tensor, mode: Mode, memory: Memory, clone: Clone | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Turn `(batch, frames, hop)` of samples into as many frames of mel, F0 and phase.

        A frame is centred `AHEAD_SAMPLES`, and `lag_frames` more, before the end of its hop.
        """
        lag, slot = self.lag_frames(mode), partial(memory.of, self)
        windows = slot("samples").taps(hops, pitch.WINDOW_HOPS)
        short = windows[..., -recogniser.WINDOW_HOPS * HOP_SAMPLES :]
        heard = self.recogniser.log_mel(self.recogniser.magnitudes(short))
        loudest = (heard.amax(dim=2, keepdim=True) - GATE_CLOSED) / (GATE_OPEN - GATE_CLOSED)
        gate = slot("gate").taps(loudest.clamp(0.0, 1.0), GATE_FRAMES).amax(dim=2, keepdim=True)
        source = slot("source").delay(torch.cat([*self.tracker(windows, memory), gate], dim=2), lag)
        target = self.mean_f0_hz.index_select(0, voice)[:, None] * (clone.pitch if clone else 1)
        f0_hz, phase, ratio = self._follow(source, target, slot("pitch")).unbind(dim=2)

        restored, *late = self.restorer(heard, memory)
        x = self.encode(self.recogniser(restored, memory), voice, mode, memory)
        mel = self.decoder.autoregression(*self.decoder(x, f0_hz), memory)
        mel = self.timbre(mel, clone.timbre) if clone else mel
        aligned, cut = slot("source_mel").delay(torch.cat(late, dim=2), lag).chunk(2, dim=2)
        mel = self.detail(mel, aligned, cut, ratio[..., None], memory)
        return SILENT_MEL + (mel - SILENT_MEL) * source[..., 2:], f0_hz, phase

    def say_again(self, samples: Tensor, voice: str, f0_hz: Tensor) -> Tensor:
        """Return the mel of whole hops of `samples` in a voice, at this pitch for each frame."""
        late, memory = AHEAD_SAMPLES // HOP_SAMPLES + self.lag_frames("whole"), Memory()
        hops = pad(samples, (0, late * HOP_SAMPLES)).view(1, -1, HOP_SAMPLES)
        windows = memory.of(self).taps(hops, recogniser.WINDOW_HOPS)
        heard = self.recogniser.log_mel(self.recogniser.magnitudes(windows))
        features = self.recogniser(self.restorer(heard, memory)[0], memory)
        x = self.encode(features, torch.tensor([self.config.voices.index(voice)]), "whole", memory)
        mel: Tensor = self.decoder.autoregression(*self.decoder(x[:, late:], f0_hz[None]), memory)
        return mel[0]

    def encode(self, features: Tensor, voice: Tensor, mode: Mode, memory: Memory) -> Tensor:
        """Go from the recogniser's features to the decoder's input."""
        x = self.encoder.convolve(features, mode, memory)
        return self.decoder.convolve(self.encoder(x, memory), voice, mode, memory)

    def _follow(self, source: Tensor, target: Tensor, slot: Slot) -> Tensor:
        """Move the source's contour from its mean so far to the `target` mean.

        The columns of the result are the F0, its phase, and the ratio between the two means.
        """

        def step(carry: Carry, frame: Tensor) -> tuple[Carry, Tensor]:
            mean, count, held, cycles = carry
            hz, voiced = frame[:, :1], frame[:, 1:2] * frame[:, 2:]
            weight = voiced * voiced * voiced * voiced
            count = count + weight * (1 - count / PITCH_MEMORY_FRAMES)
            mean = mean + (hz - mean) * weight / count.clamp(min=1e-12)
            ratio = (hz / (mean + 1e-3)).clamp(MIN_PITCH_RATIO, MAX_PITCH_RATIO)
            # Through unvoiced frames the pitch stays where it was.
            held = held + (ratio - 1 - held) * (1.5 * voiced - 0.2).clamp(0.0, 1.0)
            f0_hz = ((1 + held) * target).clamp(MIN_F0_HZ, MAX_F0_HZ)
            half = f0_hz * (HOP_SAMPLES / SAMPLE_RATE / 2)
            phase = cycles + half
            cycles = phase + half
            return (mean, count, held, cycles - cycles.floor()), torch.cat(
                [f0_hz, phase, target / mean.clamp(min=MIN_F0_HZ)], dim=1
            )

        carry, out = frame_by_frame(step, slot.recall(source, PITCH_STATE).split(1, dim=1), source)
        slot.keep(torch.cat(carry, dim=1))
        return out
