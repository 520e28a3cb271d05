"""EmoQ-TTS cut into pure graphs, with the signatures that its spec declares."""

from pathlib import Path

import torch
from torch import Tensor, nn

from affetto_export.exportable import Exportable, Graph
from affetto_export.pipelines import mel_tts
from affetto_models.pipelines.emoq_tts.model import EmoqTts
from affetto_models.shared.fastspeech.backbone import Blend


class EncoderStage(nn.Module):
    def __init__(self, model: EmoqTts) -> None:
        super().__init__()
        self.backbone, self.renderer = model.backbone, model.emotion_renderer

    def forward(
        self,
        ids: Tensor,
        mask: Tensor,
        speakers: Tensor,
        speaker_shares: Tensor,
        emotions: Tensor,
        shares: Tensor,
        intensity: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The first emotion, which is the heaviest, sets the intensities that are predicted."""
        mask, parts = mask[..., None], emotions.long().unbind(dim=1)
        text = self.backbone.encode(ids, mask)
        chosen = torch.where(intensity < 0, self.renderer.predict(text, mask, parts[0]), intensity)
        rendered = torch.stack([self.renderer(emotion, chosen) for emotion in parts], dim=1)
        emotion = (rendered * shares[..., None, None]).sum(dim=1)
        speaker = Blend(speakers, speaker_shares)
        return mel_tts.token_outputs(self.backbone, text, mask, speaker, emotion)


def load(checkpoint: Path) -> Exportable:
    model = EmoqTts.load(checkpoint)
    manifest = mel_tts.manifest(model)
    modules = EncoderStage(model), mel_tts.DecoderStage(model.backbone)
    return Exportable(manifest, tuple(map(Graph, manifest.stages(), modules)))
