"""The graph stages of EmoQ-TTS."""

from affetto_spec import mel_tts
from affetto_spec.stages import Axis, Port, Stage

Geometry = mel_tts.Geometry
PREDICTED = -1.0
"""A token's INTENSITY that leaves it to the predictor."""


def stages(geometry: Geometry) -> tuple[Stage, Stage]:
    emotion = Port("EMOTION", (1,), "int32"), Port("INTENSITY", (Axis(),))
    return mel_tts.stages("emoq_tts", geometry, emotion, ())
