"""DualVC's two step graphs, one for each mode: samples in, samples out, and state between calls."""

from dataclasses import dataclass
from typing import Literal

from affetto_spec.capabilities import Pipeline
from affetto_spec.shared.hifigan import AHEAD_FRAMES
from affetto_spec.shared.mel import HOP_SAMPLES
from affetto_spec.shared.timbre import TIMBRE
from affetto_spec.stages import Axis, Port, Stage

PIPELINE = Pipeline(
    "dualvc",
    "conversion",
    "Says a recording or a live stream again in another voice.",
    ("SOURCE", "PCM", "VOICE", "SEED"),
    rank=4,
    embedded=("hifigan",),
)

Mode = Literal["streaming", "whole"]
MODES: tuple[Mode, ...] = ("streaming", "whole")

AHEAD_SAMPLES = 1024
"""This is what the network hears past the centre of the mel frame that it makes."""
DELAY_SAMPLES = AHEAD_SAMPLES + AHEAD_FRAMES * HOP_SAMPLES - HOP_SAMPLES // 2
"""This is how far the streaming graph's output runs behind its input: 72 ms."""
MAX_STEP_FRAMES: dict[Mode, int] = {"streaming": 32, "whole": 128}


@dataclass(frozen=True)
class Geometry:
    streaming_state: int
    whole_state: int
    whole_lag_frames: int

    def delay_samples(self, mode: Mode) -> int:
        return DELAY_SAMPLES + self.whole_lag_frames * HOP_SAMPLES * (mode == "whole")


def stage_name(mode: Mode) -> str:
    return f"dualvc_step_{mode}"


def stages(geometry: Geometry) -> tuple[Stage, ...]:
    samples, sizes = (Axis(HOP_SAMPLES),), (geometry.streaming_state, geometry.whole_state)
    voice = Port("SPEAKER", (1,), "int32"), Port("PITCH", (1,)), TIMBRE
    return tuple(
        Stage(
            stage_name(mode),
            (Port("PCM", samples), *voice, Port("WAVE_NOISE", samples)),
            (Port("WAVE", samples),),
            tuple(range(1, MAX_STEP_FRAMES[mode] + 1)),
            states=(Port("STATE", (size,)),),
        )
        for mode, size in zip(MODES, sizes, strict=True)
    )
