"""DualVC's two step graphs, one for each mode: samples in, samples out, and state between calls."""

from dataclasses import dataclass
from typing import Literal

from affetto_spec.hifigan import AHEAD_FRAMES
from affetto_spec.mel import BANDS, HOP_SAMPLES
from affetto_spec.stages import Axis, Port, Stage

Mode = Literal["streaming", "whole"]
MODES: tuple[Mode, ...] = ("streaming", "whole")

AHEAD_SAMPLES = 1024
"""What the network hears past the centre of the mel frame that it makes."""
DELAY_SAMPLES = AHEAD_SAMPLES + AHEAD_FRAMES * HOP_SAMPLES - HOP_SAMPLES // 2
"""How far the streaming graph's output runs behind its input: 72 ms."""
MAX_STEP_FRAMES: dict[Mode, int] = {"streaming": 32, "whole": 128}
PITCH_STATE = 4


@dataclass(frozen=True)
class Geometry:
    streaming_caches: int
    whole_caches: int
    gru_state: int
    vocoder_state: int
    whole_lag_frames: int

    def delay_samples(self, mode: Mode) -> int:
        return DELAY_SAMPLES + self.whole_lag_frames * HOP_SAMPLES * (mode == "whole")


def stage_name(mode: Mode) -> str:
    return f"dualvc_step_{mode}"


def stages(geometry: Geometry) -> tuple[Stage, ...]:
    samples, caches = (Axis(HOP_SAMPLES),), (geometry.streaming_caches, geometry.whole_caches)
    return tuple(
        Stage(
            stage_name(mode),
            (Port("PCM", samples), Port("SPEAKER", (1,), "int32"), Port("WAVE_NOISE", samples)),
            (Port("WAVE", samples),),
            tuple(range(1, MAX_STEP_FRAMES[mode] + 1)),
            states=(
                Port("CACHES", (size,)),
                Port("GRU_STATE", (geometry.gru_state,)),
                Port("LAST_FRAME", (BANDS,)),
                Port("PITCH_STATE", (PITCH_STATE,)),
                Port("VOCODER_STATE", (geometry.vocoder_state,)),
            ),
        )
        for mode, size in zip(MODES, caches, strict=True)
    )
