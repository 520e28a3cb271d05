"""DiffEmotionVC cut into pure graphs, with the signatures that its spec declares."""

from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from affetto_export.exportable import Exportable, Graph
from affetto_models.pipelines.diff_emotion_vc.diffusion import RESIDUAL_SCALE
from affetto_models.pipelines.diff_emotion_vc.hub import HubFeatures
from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc
from affetto_models.shared.resemblyzer import Resemblyzer
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines.diff_emotion_vc import EMOTION_TOKENS, Geometry
from affetto_spec.shared.mel import HOP_SAMPLES, MAX_F0_HZ, MIN_F0_HZ, SAMPLE_RATE


class SpeakerStage(Resemblyzer):
    def forward(self, partials: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        return (super().forward(partials),)


class EmotionStage(nn.Module):
    def __init__(self, model: DiffEmotionVc) -> None:
        super().__init__()
        self.model = model

    def forward(self, content: Tensor, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        tokens, shares = self.model.encode_emotion(content, features, mask[..., None])
        # Always as many, so that references of any length can share the decoder's batches.
        padded = pad(tokens, (0, 0, 0, EMOTION_TOKENS))[:, :EMOTION_TOKENS]
        usual = self.model.prosody(tokens[:, 0], shares)
        named = torch.eye(shares.shape[1], device=shares.device)
        neutral = self.model.prosody(self.model.emotion_prototypes[:1], named[:1])
        strength = self.model.strength(content, features, mask[..., None])
        return padded, usual + (strength - 1) * (usual - neutral)


class DecoderStage(nn.Module):
    def __init__(self, model: DiffEmotionVc) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        features, emotion, count, embedding, mean_mel, own_emotion, source_mel = inputs[:7]
        source_f0_hz, contour, mean_f0_hz, mask, noise, angles = inputs[7:]
        model, mask, lengths = self.model, mask[..., None], count[:, 0].clamp(1, EMOTION_TOKENS)
        content, voice = model.content_encoder(features), model.speaker_encoder(embedding)

        own = model.fuse(content, own_emotion[:, None], torch.ones_like(lengths), voice)
        _, rebuilt = model.drafter(own, source_f0_hz.clamp(MIN_F0_HZ, MAX_F0_HZ), mask)
        kept = mean_mel[:, None] + model.missed(source_mel, rebuilt + mean_mel[:, None])

        f0_hz = mean_f0_hz * model.melody(contour, emotion[:, :1], mask).exp()
        f0_hz = f0_hz.clamp(MIN_F0_HZ, MAX_F0_HZ)
        hidden, draft = model.drafter(model.fuse(content, emotion, lengths, voice), f0_hz, mask)
        detail = model.denoiser.sample(noise, angles, model.denoiser.condition(hidden, draft), mask)
        _, moved = model.drafter(own, f0_hz, mask)
        changed = kept + moved + model.config.guidance * (draft - moved)
        return changed + RESIDUAL_SCALE * detail, f0_hz


def load(checkpoint: Path) -> Exportable:
    model = DiffEmotionVc.load(checkpoint)
    config = model.config
    manifest = Manifest(
        pipeline=model.name,
        sample_rate=SAMPLE_RATE,
        hop_samples=HOP_SAMPLES,
        geometry=asdict(Geometry(config.hub.width, config.sizes.width)),
    )
    modules = (
        HubFeatures(config.hub).for_export(),
        SpeakerStage(),
        EmotionStage(model),
        DecoderStage(model),
    )
    return Exportable(
        manifest,
        tuple(Graph(*pair, ("melody",)) for pair in zip(manifest.stages(), modules, strict=True)),
    )
