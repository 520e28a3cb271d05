"""EmoQ-TTS cut into pure graphs, with the signatures that its spec declares."""

from pathlib import Path

import torch
from torch import Tensor, nn

from affetto_export.exportable import Exportable, Graph
from affetto_export.pipelines import mel_tts
from affetto_models.pipelines.emoq_tts.model import EmoqTts


class EncoderStage(nn.Module):
    def __init__(self, model: EmoqTts) -> None:
        super().__init__()
        self.backbone, self.renderer = model.backbone, model.emotion_renderer

    def forward(
        self, ids: Tensor, mask: Tensor, speaker: Tensor, emotion: Tensor, intensity: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        mask, emotion = mask[..., None], emotion[:, 0].long()
        text = self.backbone.encode(ids, mask)
        chosen = torch.where(intensity < 0, self.renderer.predict(text, mask, emotion), intensity)
        rendered = self.renderer(emotion, chosen)
        return mel_tts.token_outputs(self.backbone, text, mask, speaker, rendered)


def load(checkpoint: Path) -> Exportable:
    model = EmoqTts.load(checkpoint)
    manifest = mel_tts.manifest(model)
    modules = EncoderStage(model), mel_tts.DecoderStage(model.backbone)
    return Exportable(manifest, tuple(map(Graph, manifest.stages(), modules)))
