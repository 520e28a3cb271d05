"""DiffEmotionVC cut into pure graphs, with the signatures of `affetto_spec.diff_emotion_vc`."""

from dataclasses import asdict
from pathlib import Path

from torch import Tensor, nn
from torch.nn.functional import pad

from affetto_export.exportable import Exportable, Graph
from affetto_models.diff_emotion_vc.diffusion import RESIDUAL_SCALE
from affetto_models.diff_emotion_vc.hub import HubFeatures
from affetto_models.diff_emotion_vc.model import DiffEmotionVc
from affetto_models.fastspeech.backbone import PITCH_UNIT
from affetto_models.resemblyzer import Resemblyzer
from affetto_spec.diff_emotion_vc import EMOTION_TOKENS, Geometry
from affetto_spec.mel import HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ, SAMPLE_RATE
from affetto_spec.pipelines import Manifest


class SpeakerStage(Resemblyzer):
    def forward(self, partials: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        return (super().forward(partials),)


class EmotionStage(nn.Module):
    def __init__(self, model: DiffEmotionVc) -> None:
        super().__init__()
        self.model = model

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.model.emotion_encoder(features, mask[..., None])
        # Always as many, so that references of any length can share the decoder's batches.
        padded = pad(tokens, (0, 0, 0, EMOTION_TOKENS))[:, :EMOTION_TOKENS]
        return padded, self.model.melody.height(tokens[:, 0]) * PITCH_UNIT


class DecoderStage(nn.Module):
    def __init__(self, model: DiffEmotionVc) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        content, emotion, count, voice, contour, mean_f0_hz, mask, noise, angles = inputs
        model, mask, lengths = self.model, mask[..., None], count[:, 0].clamp(1, EMOTION_TOKENS)
        f0_hz = mean_f0_hz * model.melody(contour, emotion[:, :1], mask).exp()
        f0_hz = f0_hz.clamp(MIN_F0_HZ, MAX_F0_HZ)
        fused = model.fuse(
            model.content_encoder(content), emotion, lengths, model.speaker_encoder(voice)
        )
        hidden, draft = model.drafter(fused, f0_hz, mask)
        detail = model.denoiser.sample(noise, angles, model.denoiser.condition(hidden, draft), mask)
        return draft + RESIDUAL_SCALE * detail, f0_hz


def load(checkpoint: Path) -> Exportable:
    model = DiffEmotionVc.load(checkpoint)
    config, prototypes = model.config, model.emotion_prototypes
    heights = model.melody.height(prototypes) * PITCH_UNIT
    manifest = Manifest(
        pipeline=model.name,
        sample_rate=SAMPLE_RATE,
        hop_samples=HOP_SAMPLES,
        geometry=asdict(Geometry(config.hub.width, config.sizes.width)),
        emotions=list(config.emotions),
        emotion_vectors=[
            [*a, *b] for a, b in zip(prototypes.tolist(), heights.tolist(), strict=True)
        ],
    )
    modules = HubFeatures(config.hub), SpeakerStage(), EmotionStage(model), DecoderStage(model)
    return Exportable(
        manifest,
        tuple(Graph(*pair, ("melody",)) for pair in zip(manifest.stages(), modules, strict=True)),
    )
