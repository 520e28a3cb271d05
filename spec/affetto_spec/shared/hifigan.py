"""The shared vocoder's stage."""

from dataclasses import dataclass

from affetto_spec.limits import COMMON_WINDOWS, WINDOW_BUCKETS
from affetto_spec.shared.mel import BANDS
from affetto_spec.stages import Axis, Port, Stage

NAME = "hifigan"
BEHIND_FRAMES, AHEAD_FRAMES = 24, 1
"""This is the context around a window. It is fixed, so that any vocoder fits any mel pipeline."""
CONTEXT_FRAMES = BEHIND_FRAMES + AHEAD_FRAMES
MEL = Port("MEL", (Axis(offset=CONTEXT_FRAMES), BANDS))


@dataclass(frozen=True)
class Geometry:
    hop_samples: int
    """This is counted at the vocoder's own rate, which may be higher than the mel's."""


def stages(geometry: Geometry) -> tuple[Stage]:
    frames, hop = Axis(offset=CONTEXT_FRAMES), geometry.hop_samples
    noise = Port("WAVE_NOISE", (Axis(hop, CONTEXT_FRAMES * hop),))
    inputs = MEL, Port("F0", (frames,)), Port("PHASE", (frames,)), noise
    return (
        Stage(
            NAME,
            inputs,
            (Port("WAVE", (Axis(hop),)),),
            WINDOW_BUCKETS,
            common_lengths=COMMON_WINDOWS,
        ),
    )
