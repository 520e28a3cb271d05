"""The graph stages of DiffEmotionVC. Their lengths count units of 80 ms."""

from dataclasses import dataclass
from typing import NamedTuple

from affetto_spec.capabilities import Pipeline
from affetto_spec.limits import MAX_STEPS
from affetto_spec.shared import speaker
from affetto_spec.shared.mel import BANDS, HOP_SAMPLES
from affetto_spec.stages import Axis, Port, Stage

PIPELINE = Pipeline(
    "diff_emotion_vc",
    "conversion",
    "Says a recording again in another emotion, and keeps its speaker.",
    ("SOURCE", "REFERENCE", "EMOTION", "INTENSITY", "SPEED", "STEPS", "SEED"),
    needs_one_of=("REFERENCE", "EMOTION"),
    rank=5,
    shared=("hifigan",),
)

STEPS_PER_UNIT, FRAMES_PER_UNIT = 4, 5
"""A unit has this many steps of the hub model, and this many frames of the mel."""
UNIT_SAMPLES = FRAMES_PER_UNIT * HOP_SAMPLES
WINDOW_UNITS = tuple(range(8, 73, 8))
EMOTION_TOKENS = 1 + WINDOW_UNITS[-1]


class Prosody(NamedTuple):
    """This is what an emotion does to pitch and timing. Each is a natural log."""

    height: float
    """This is the ratio by which it raises the pitch."""
    stretch: float
    """This is the ratio by which it lengthens the speech."""


@dataclass(frozen=True)
class Geometry:
    hub_width: int
    width: int


def stages(geometry: Geometry) -> tuple[Stage, ...]:
    steps, frames = Axis(STEPS_PER_UNIT), Axis(FRAMES_PER_UNIT)
    content, heard = (Port(name, (steps, geometry.hub_width)) for name in ("CONTENT", "HEARD"))
    emotion, voice = (
        Port("EMOTION", (EMOTION_TOKENS, geometry.width)),
        Port("VOICE", (speaker.WIDTH,)),
    )
    return (
        Stage(
            "diff_emotion_vc_features",
            (Port("PCM", (Axis(UNIT_SAMPLES),)),),
            (content, heard),
            WINDOW_UNITS,
            common_lengths=WINDOW_UNITS[-1:],
        ),
        Stage(
            "diff_emotion_vc_speaker",
            (Port("PARTIAL", (speaker.PARTIAL_FRAMES, speaker.BANDS)),),
            (voice,),
            (1,),
        ),
        Stage(
            "diff_emotion_vc_emotion",
            (content, heard, Port("UNIT_MASK", (Axis(),))),
            (emotion, Port("PROSODY", (len(Prosody._fields),))),
            WINDOW_UNITS,
        ),
        Stage(
            "diff_emotion_vc_decoder",
            (
                content,
                emotion,
                Port("EMOTION_COUNT", (1,), "int32"),
                voice,
                Port("MEAN_MEL", (BANDS,)),
                Port("SOURCE_EMOTION", (geometry.width,)),
                Port("SOURCE_MEL", (frames, BANDS)),
                Port("SOURCE_F0", (frames,)),
                Port("CONTOUR", (frames,)),
                Port("MEAN_F0", (frames,)),
                Port("FRAME_MASK", (frames,)),
                Port("MEL_NOISE", (frames, BANDS)),
                Port("ANGLES", (Axis(up_to=MAX_STEPS), 2)),
            ),
            (Port("MEL", (frames, BANDS)), Port("F0", (frames,))),
            WINDOW_UNITS,
        ),
    )
