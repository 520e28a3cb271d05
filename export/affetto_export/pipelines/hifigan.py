"""The shared vocoder as a graph, with the signature of `affetto_spec.shared.hifigan`."""

from dataclasses import asdict
from pathlib import Path

from torch import Tensor, nn

from affetto_export.exportable import Exportable, Graph
from affetto_models.shared.vocoder.model import Vocoder
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.manifest import Manifest
from affetto_spec.shared.hifigan import BEHIND_FRAMES, Geometry


class VocoderStage(nn.Module):
    def __init__(self, vocoder: Vocoder) -> None:
        super().__init__()
        self.vocoder, self.spare = vocoder, BEHIND_FRAMES - vocoder.behind_frames

    def forward(self, mel: Tensor, f0_hz: Tensor, phase: Tensor, noise: Tensor) -> tuple[Tensor]:
        hop = self.vocoder.config.hop_samples
        frames = (x[:, self.spare :] for x in (mel, f0_hz, phase))
        return (self.vocoder(*frames, noise[:, self.spare * hop :]),)


def load(checkpoint: Path) -> Exportable:
    vocoder = Vocoder.load(checkpoint)
    if vocoder.behind_frames > BEHIND_FRAMES:
        raise InvalidArgumentError(
            f"{checkpoint} reads {vocoder.behind_frames} frames back; the limit is {BEHIND_FRAMES}"
        )
    rate, hop = vocoder.config.sample_rate, vocoder.config.hop_samples
    manifest = Manifest(vocoder.name, rate, hop, asdict(Geometry(hop)))
    return Exportable(manifest, (Graph(manifest.stages()[0], VocoderStage(vocoder)),))
