"""The graph stages of EmoQ-TTS."""

from affetto_spec.capabilities import Pipeline
from affetto_spec.shared import mel_tts
from affetto_spec.stages import Axis, Port, Stage
from affetto_spec.wire import COMMON_SPEECH_INPUTS

PIPELINE = Pipeline(
    "emoq_tts",
    "speech",
    "Reads text in an emotion that you name, at the strength that you set.",
    (*COMMON_SPEECH_INPUTS, "EMOTION", "INTENSITY", "PITCH"),
    rank=2,
    shared=("hifigan",),
)

Geometry = mel_tts.Geometry
PREDICTED = -1.0
"""This is a token's INTENSITY that leaves it to the predictor."""


def stages(geometry: Geometry) -> tuple[Stage, Stage]:
    emotion = *mel_tts.blend_ports("EMOTION"), Port("INTENSITY", (Axis(),))
    return mel_tts.stages("emoq_tts", geometry, emotion, ())
