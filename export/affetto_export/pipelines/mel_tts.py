"""What the graphs of the text-to-mel pipelines share; see `affetto_spec.shared.mel_tts`."""

from dataclasses import asdict

from torch import Tensor, nn

from affetto_models.pipelines.diemo_tts.model import DiemoTts
from affetto_models.pipelines.emoq_tts.model import EmoqTts
from affetto_models.shared.fastspeech.backbone import Backbone, Blend
from affetto_models.shared.timbre import Timbre
from affetto_spec.manifest import Manifest
from affetto_spec.shared.mel import HOP_SAMPLES, MIN_F0_HZ, PADDING_MEL, SAMPLE_RATE
from affetto_spec.shared.mel_tts import TIMING_FEATURES, Geometry


def token_outputs(
    backbone: Backbone, text: Tensor, mask: Tensor, speaker: Blend, emotion: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return HIDDEN, LOG_F0 and SPANS."""
    hidden, variances = backbone.adapt(text, mask, speaker, emotion)
    spans = (variances.log_frames.exp() * mask)[..., 0]
    return hidden, backbone.log_f0(variances.pitch, speaker), spans


class DecoderStage(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone, self.timbre = backbone, Timbre()

    def forward(
        self,
        frames: Tensor,
        f0_hz: Tensor,
        mask: Tensor,
        speakers: Tensor,
        shares: Tensor,
        timbre: Tensor,
        emotion: Tensor | None = None,
    ) -> tuple[Tensor]:
        hidden, timing = frames[..., :-TIMING_FEATURES], frames[..., -TIMING_FEATURES:]
        styles = () if emotion is None else (emotion[:, None],)
        mask, reach = mask[..., None], self.backbone.reach_frames
        mel = self.backbone.decode(
            hidden, timing, f0_hz.clamp(min=MIN_F0_HZ), mask, Blend(speakers, shares), *styles
        )
        return (PADDING_MEL + (self.timbre(mel, timbre) - PADDING_MEL) * mask[:, reach:-reach],)


def manifest(model: EmoqTts | DiemoTts, **geometry: int) -> Manifest:
    sizes = model.config.sizes
    return Manifest(
        pipeline=model.name,
        sample_rate=SAMPLE_RATE,
        hop_samples=HOP_SAMPLES,
        geometry=asdict(
            Geometry(model.backbone.hidden_width, sizes.emotion_width, sizes.decoder.reach)
        )
        | geometry,
    )
