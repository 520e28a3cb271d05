"""DiEmo-TTS cut into pure graphs, with the signatures that its spec declares."""

from pathlib import Path

from torch import Tensor, nn

from affetto_export.exportable import Exportable, Graph
from affetto_export.pipelines import mel_tts
from affetto_models.pipelines.diemo_tts.model import DiemoTts
from affetto_models.shared.fastspeech.backbone import Blend


class ReferenceStage(nn.Module):
    def __init__(self, model: DiemoTts) -> None:
        super().__init__()
        self.model = model

    def forward(self, mel: Tensor, mask: Tensor) -> tuple[Tensor]:
        return (self.model.condition(self.model.embed(mel, mask[..., None]))[:, 0],)


class EncoderStage(nn.Module):
    def __init__(self, model: DiemoTts) -> None:
        super().__init__()
        self.backbone = model.backbone

    def forward(
        self, ids: Tensor, mask: Tensor, speakers: Tensor, shares: Tensor, emotion: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        text = self.backbone.encode(ids, mask[..., None])
        return mel_tts.token_outputs(
            self.backbone, text, mask[..., None], Blend(speakers, shares), emotion[:, None]
        )


def load(checkpoint: Path) -> Exportable:
    model = DiemoTts.load(checkpoint)
    listener = model.config.listener
    manifest = mel_tts.manifest(model, whisper_layers=listener.layers if listener else 0)
    modules = ReferenceStage(model), EncoderStage(model), mel_tts.DecoderStage(model.backbone)
    exact = ("",), (), ()  # The reference's embedding goes on to set the durations.
    return Exportable(manifest, tuple(map(Graph, manifest.stages(), modules, exact)))
