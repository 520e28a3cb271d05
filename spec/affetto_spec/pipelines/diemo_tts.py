"""The graph stages of DiEmo-TTS."""

from dataclasses import dataclass

from affetto_spec.capabilities import Pipeline
from affetto_spec.shared import mel_tts
from affetto_spec.shared.mel import BANDS
from affetto_spec.stages import Axis, Port, Stage
from affetto_spec.wire import COMMON_SPEECH_INPUTS

PIPELINE = Pipeline(
    "diemo_tts",
    "speech",
    "Reads text in the emotion of a reference recording.",
    (*COMMON_SPEECH_INPUTS, "EMOTION", "REFERENCE", "PITCH"),
    rank=3,
    shared=("hifigan",),
)

REFERENCE_BUCKETS = (128, 192, 256, 320, 384, 512, 640, 768, 1024)


@dataclass(frozen=True)
class Geometry(mel_tts.Geometry):
    whisper_layers: int
    """With none, the reference stage takes the contract's mel in place of Whisper's."""


def stages(geometry: Geometry) -> tuple[Stage, Stage, Stage]:
    emotion = Port("EMOTION", (geometry.emotion_width,))
    heard = Port("MEL", (Axis(), BANDS)), Port("MEL_MASK", (Axis(),))
    reference = Stage("diemo_tts_reference", heard, (emotion,), REFERENCE_BUCKETS)
    return reference, *mel_tts.stages("diemo_tts", geometry, (emotion,), (emotion,))
