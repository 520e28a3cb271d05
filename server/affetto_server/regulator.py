"""The length regulator: the one data-dependent shape, and so a Python step between two graphs."""

import numpy as np
from numpy.typing import NDArray

from affetto_server import triton
from affetto_server.noise import Purpose, noise
from affetto_spec.limits import MAX_FRAMES_PER_TOKEN, MAX_SPEED, MIN_SPEED


def frame_counts(spans: NDArray[np.float32], speed: float) -> NDArray[np.int64]:
    """Whole frames for each token; padding, whose span is 0, gets none.

    Spans round up, as in the voice's training. Speed then scales the running total, because
    rounding each token again would hold most at one frame, and fast speech would not be fast.
    """
    ends = np.ceil(spans).clip(0, MAX_FRAMES_PER_TOKEN).cumsum(dtype=np.float64)
    return np.diff(np.ceil(ends / speed), prepend=0).astype(np.int64)


class PriorRegulator:
    """Repeats each token's Gaussian for its frames, and draws from it."""

    def execute(self, requests: list[triton.Request]) -> list[triton.Response]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: triton.Request) -> triton.Response:
        inputs = {name: batch[0] for name, batch in triton.inputs_of(request).items()}
        speed = float(inputs["SPEED"][0].clip(MIN_SPEED, MAX_SPEED))
        counts = frame_counts(inputs["SPANS"], speed)
        mean, std = (inputs[name].repeat(counts, axis=0) for name in ("MEAN", "STD"))
        seed, segment = map(int, inputs["NOISE_KEY"])
        draw = noise(seed, segment, Purpose.PRIOR, 0, mean.size).reshape(mean.shape)
        return triton.success({"FRAMES": (mean + std * draw)[None]})
