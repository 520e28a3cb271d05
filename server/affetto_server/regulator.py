"""Length regulators: the one data-dependent shape, and so a Python step between two graphs."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from affetto_server import triton
from affetto_server.noise import Purpose, noise
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.limits import MAX_FRAMES_PER_TOKEN, MAX_SPEED, MIN_SPEED
from affetto_spec.mel import MAX_F0_HZ, MIN_F0_HZ, excitation_phase
from affetto_spec.mel_tts import knot_positions, timing


def frame_counts(spans: Samples, speed: Samples) -> NDArray[np.int64]:
    """Whole frames for each token; one whose span is 0 gets none.

    Only the running total is rounded. Rounding each token would hold most of them at one frame,
    and fast speech would not be fast.
    """
    lengths = spans.clip(0, MAX_FRAMES_PER_TOKEN) / speed.clip(MIN_SPEED, MAX_SPEED).astype(float)
    return np.diff(np.ceil(lengths.cumsum() - 1e-9), prepend=0).clip(0).astype(np.int64)


class Regulator(ABC):
    def execute(self, requests: list[triton.Request]) -> list[triton.Response]:
        rows = ({name: x[0] for name, x in triton.inputs_of(r).items()} for r in requests)
        return [
            triton.success({"FRAMES": frames[None], "COUNTS": counts[None].astype(np.int32)})
            for frames, counts in map(self.frames, rows)
        ]

    @abstractmethod
    def frames(self, inputs: Arrays) -> tuple[Samples, NDArray[np.int64]]:
        """And how many of them each token has."""


class PriorRegulator(Regulator):
    """Repeats each token's Gaussian for its frames, and draws from it."""

    def frames(self, inputs: Arrays) -> tuple[Samples, NDArray[np.int64]]:
        # Spans round up, as they do for the Piper voice that taught them.
        counts = frame_counts(np.ceil(inputs["SPANS"]), inputs["SPEED"])
        mean, std = (inputs[name].repeat(counts, axis=0) for name in ("MEAN", "STD"))
        seed, segment = map(int, inputs["NOISE_KEY"])
        draw = noise(seed, segment, Purpose.PRIOR, 0, mean.size).reshape(mean.shape)
        return mean + std * draw, counts


class PitchRegulator(Regulator):
    """Repeats each token's state, and adds its timing, the F0 contour and that contour's phase."""

    def frames(self, inputs: Arrays) -> tuple[Samples, NDArray[np.int64]]:
        # A sound lasts at least a frame, and a stress mark or a space lasts none.
        spans = np.where(inputs["SPANS"] < 0.5, 0, inputs["SPANS"].clip(min=1))
        spans[0] = max(spans[0], 1)
        counts = frame_counts(spans, inputs["SPEED"])
        moved = inputs["LOG_F0"] + np.log(inputs["PITCH"].clip(0.1, 10))[:, None]
        knots, log_f0 = (x[counts > 0].ravel() for x in (knot_positions(counts), moved))
        contour = np.exp(np.interp(np.arange(counts.sum()), knots, log_f0))
        f0_hz = contour.clip(MIN_F0_HZ, MAX_F0_HZ).astype(np.float32)
        hidden = inputs["HIDDEN"].repeat(counts, axis=0)
        return np.column_stack([hidden, timing(counts), f0_hz, excitation_phase(f0_hz)]), counts
