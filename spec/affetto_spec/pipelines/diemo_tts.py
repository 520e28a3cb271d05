"""The graph stages of DiEmo-TTS."""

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

Geometry = mel_tts.Geometry
REFERENCE_BUCKETS = (128, 256, 512, 1024)


def stages(geometry: Geometry) -> tuple[Stage, Stage, Stage]:
    emotion = Port("EMOTION", (geometry.emotion_width,))
    heard = Port("MEL", (Axis(), BANDS)), Port("MEL_MASK", (Axis(),))
    reference = Stage("diemo_tts_reference", heard, (emotion,), REFERENCE_BUCKETS)
    return reference, *mel_tts.stages("diemo_tts", geometry, (emotion,), (emotion,))
