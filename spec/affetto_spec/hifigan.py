"""The shared vocoder's stage."""

from dataclasses import dataclass

from affetto_spec.limits import COMMON_WINDOWS, WINDOW_BUCKETS
from affetto_spec.mel import BANDS, HOP_SAMPLES
from affetto_spec.stages import Axis, Port, Stage

NAME = "hifigan"
BEHIND_FRAMES, AHEAD_FRAMES = 24, 1
"""The context around a window. It is fixed, so that any vocoder fits any mel pipeline."""
CONTEXT_FRAMES = BEHIND_FRAMES + AHEAD_FRAMES
MEL = Port("MEL", (Axis(offset=CONTEXT_FRAMES), BANDS))


@dataclass(frozen=True)
class Geometry:
    """No size of a vocoder shows in its tensors."""


def stages(_: Geometry) -> tuple[Stage]:
    frames = Axis(offset=CONTEXT_FRAMES)
    noise = Port("WAVE_NOISE", (Axis(HOP_SAMPLES, CONTEXT_FRAMES * HOP_SAMPLES),))
    inputs = MEL, Port("F0", (frames,)), Port("PHASE", (frames,)), noise
    return (
        Stage(
            NAME,
            inputs,
            (Port("WAVE", (Axis(HOP_SAMPLES),)),),
            WINDOW_BUCKETS,
            common_lengths=COMMON_WINDOWS,
        ),
    )
