"""DETS cut into pure graphs, with the signatures that its spec declares."""

from dataclasses import asdict
from pathlib import Path

from torch import Tensor, nn

from affetto_export.exportable import Exportable, Graph
from affetto_models.pipelines.dets.diffusion import last_step
from affetto_models.pipelines.dets.model import Dets
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines.dets import Geometry


class EncoderStage(nn.Module):
    def __init__(self, model: Dets) -> None:
        super().__init__()
        self.encoder, self.durations = model.encoder, model.durations
        self.voice = model.config.voice

    def forward(self, ids: Tensor, mask: Tensor, x_t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        z, mean, log_std = self.encoder(ids, mask[:, None])
        x_0 = self.durations(z, x_t[:, None], last_step(z), mask[:, None])[:, 0]
        std = log_std.exp() * self.voice.prior_temperature
        return mean, std, x_0.exp() * self.voice.length_scale * mask


class FlowStage(nn.Module):
    def __init__(self, model: Dets) -> None:
        super().__init__()
        self.flow = model.flow

    def forward(self, frames: Tensor, mask: Tensor) -> tuple[Tensor]:
        return (self.flow(frames.mT, mask[:, None]),)


class DecoderStage(nn.Module):
    def __init__(self, model: Dets) -> None:
        super().__init__()
        self.decoder = model.decoder

    def forward(self, z: Tensor, y_t: Tensor) -> tuple[Tensor]:
        return (self.decoder(z, y_t, last_step(z)),)


def load(checkpoint: Path) -> Exportable:
    model = Dets.load(checkpoint)
    config = model.config
    geometry = Geometry(
        latent=config.flow.latent,
        hop_samples=config.decoder.hop_samples,
        flow_reach=config.flow.reach_frames,
        decoder_reach=model.decoder.reach_frames,
        noise_reach=model.decoder.noise_reach_frames,
    )
    manifest = Manifest(
        pipeline=model.name,
        sample_rate=config.voice.sample_rate,
        hop_samples=geometry.hop_samples,
        geometry=asdict(geometry),
    )
    modules = EncoderStage(model), FlowStage(model), DecoderStage(model)
    return Exportable(manifest, tuple(map(Graph, manifest.stages(), modules)))
