"""DualVC and the vocoder as one step graph for each mode; see `affetto_spec.pipelines.dualvc`."""

from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from affetto_export.exportable import Exportable, Graph
from affetto_models.pipelines.dualvc.model import Clone, DualVc
from affetto_models.shared.streaming import Memory
from affetto_models.shared.vocoder.model import Vocoder
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines.dualvc import MODES, Geometry, Mode
from affetto_spec.shared import timbre
from affetto_spec.shared.mel import HOP_SAMPLES, SAMPLE_RATE

# All but the vocoder: rounding before a GRU lasts in its state, and the loop can amplify it.
EXACT = ("model", "prenet")


class Step(nn.Module):
    """Packs the layers' named states into one tensor, since Triton pays for each that it holds."""

    def __init__(self, model: DualVc, vocoder: Vocoder, mode: Mode) -> None:
        super().__init__()
        self.model, self.vocoder, self.mode = model, vocoder, mode
        hop = torch.zeros(1, HOP_SAMPLES)
        voice = torch.zeros(1, 1).int(), torch.ones(1, 1), torch.zeros(1, timbre.SIZE)
        self._convert(hop, voice, hop, memory := Memory(self))
        self.shapes = {name: tensor.shape[1:] for name, tensor in memory.kept.items()}
        self.sizes = [shape.numel() for shape in self.shapes.values()]

    def forward(
        self,
        pcm: Tensor,
        speaker: Tensor,
        pitch: Tensor,
        weights: Tensor,
        noise: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor]:
        parts = zip(self.shapes.items(), state.split(self.sizes, dim=1), strict=True)
        memory = Memory(self, {name: part.unflatten(1, shape) for (name, shape), part in parts})
        wave = self._convert(pcm, (speaker, pitch, weights), noise, memory)
        return wave, torch.cat([memory.kept[name].flatten(1) for name in self.shapes], dim=1)

    def _convert(
        self, pcm: Tensor, voice: tuple[Tensor, ...], noise: Tensor, memory: Memory
    ) -> Tensor:
        hops, (speaker, *clone) = pcm.unflatten(1, (-1, HOP_SAMPLES)), voice
        mel, f0_hz, phase = self.model(hops, speaker[:, 0], self.mode, memory, Clone(*clone))
        return self.vocoder.step(mel, f0_hz, phase, noise, memory)


@torch.no_grad()
def load(checkpoint: Path, vocoder_checkpoint: Path) -> Exportable:
    model, vocoder = DualVc.load(checkpoint), Vocoder.load(vocoder_checkpoint).at_rate(SAMPLE_RATE)
    steps = [Step(model, vocoder, mode) for mode in MODES]
    streaming, whole = (sum(step.sizes) for step in steps)
    geometry = Geometry(streaming, whole, model.lag_frames("whole"))
    manifest = Manifest(model.name, SAMPLE_RATE, HOP_SAMPLES, asdict(geometry))
    return Exportable(
        manifest,
        tuple(Graph(*pair, EXACT) for pair in zip(manifest.stages(), steps, strict=True)),
    )
