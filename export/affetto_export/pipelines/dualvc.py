"""DualVC and the vocoder as one step graph for each mode; see `affetto_spec.dualvc`."""

from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from affetto_export.exportable import Exportable, Graph
from affetto_models.dualvc.model import DualVc, State
from affetto_models.streaming import Memory
from affetto_models.vocoder.model import Vocoder
from affetto_spec.dualvc import MODES, Geometry, Mode
from affetto_spec.mel import HOP_SAMPLES, SAMPLE_RATE
from affetto_spec.pipelines import Manifest

# All but the vocoder: rounding before a GRU lasts in its state, and the loop can amplify it.
EXACT = ("model", "prenet")


class Step(nn.Module):
    def __init__(self, model: DualVc, vocoder: Vocoder, mode: Mode) -> None:
        super().__init__()
        self.model, self.vocoder, self.mode = model, vocoder, mode

    def forward(
        self, pcm: Tensor, speaker: Tensor, noise: Tensor, *states: Tensor
    ) -> tuple[Tensor, ...]:
        """With no states, a stream starts."""
        *own, past = memories = [Memory(s) for s in states or [None] * (len(State._fields) + 1)]
        mel, f0_hz, phase = self.model(
            pcm.unflatten(1, (-1, HOP_SAMPLES)), speaker[:, 0], self.mode, State(*own)
        )
        wave = self.vocoder.step(mel, f0_hz, phase, noise, past)
        return wave, *(memory.state() for memory in memories)


@torch.no_grad()
def load(checkpoint: Path, vocoder_checkpoint: Path) -> Exportable:
    model, vocoder = DualVc.load(checkpoint), Vocoder.load(vocoder_checkpoint).at_rate(SAMPLE_RATE)
    steps = [Step(model, vocoder, mode) for mode in MODES]
    hop, speaker = torch.zeros(1, HOP_SAMPLES), torch.zeros(1, 1).int()
    streaming, whole = ([x.shape[1] for x in step(hop, speaker, hop)[1:]] for step in steps)
    geometry = Geometry(streaming[0], whole[0], whole[1], whole[-1], model.lag_frames("whole"))
    voices = {name: number for number, name in enumerate(model.config.voices)}
    manifest = Manifest(model.name, SAMPLE_RATE, HOP_SAMPLES, asdict(geometry), voices)
    return Exportable(
        manifest,
        tuple(Graph(*pair, EXACT) for pair in zip(manifest.stages(), steps, strict=True)),
    )
