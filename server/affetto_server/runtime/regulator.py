"""Length regulators: the one data-dependent shape, and so a Python step between two graphs.

Each gives the first window of a segment's frames to the next graph, so that one call of an ensemble
makes audio from phonemes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from affetto_spec.arrays import Arrays, Samples
from affetto_spec.limits import MAX_FRAMES_PER_TOKEN, MAX_SPEED, MIN_SPEED, first_stop
from affetto_spec.manifest import Manifest
from affetto_spec.shared.mel_tts import f0_contour, heard_spans, timing
from affetto_spec.shared.noise import Purpose, noise
from affetto_spec.shared.windows import Window, mel_window, prior_window

TAKE_TOKENS = 8
"""A seed moves the prosody by a curve that turns about once a word."""
TAKE_SPREADS = np.array([0.035, 0.2, 0.07])
"""These are that curve's standard deviations in log F0, in the size of the melody's moves, and in
log duration.
"""
TAKE_OFFSETS = np.array([0.05, 0.25, 0.06])
"""The most that a seed moves the same three over the whole text."""


def frame_counts(spans: Samples, speed: Samples) -> NDArray[np.int64]:
    """Return whole frames for each token; one whose span or speed is 0 gets none.

    Only the running total is rounded. Rounding each token would hold most of them at one frame,
    and fast speech would not be fast.
    """
    lengths = spans.clip(0, MAX_FRAMES_PER_TOKEN) / speed.clip(MIN_SPEED, MAX_SPEED).astype(float)
    lengths *= speed != 0
    return np.diff(np.ceil(lengths.cumsum() - 1e-9), prepend=0).clip(0).astype(np.int64)


class Regulator(ABC):
    cut: ClassVar[Callable[[Manifest, Arrays, Window], Arrays]]

    def initialize(self, args: Mapping[str, str]) -> None:
        self._manifest = Manifest.read(Path(args["model_repository"], args["model_version"]))

    def execute(self, requests: list[Any]) -> list[Any]:
        from affetto_server.runtime import triton  # It can be imported only inside Triton.

        return [triton.success(self.run(triton.inputs_of(request))) for request in requests]

    def run(self, inputs: Arrays) -> Arrays:
        """Regulate a batch of one."""
        outputs = self._regulate({name: x[0] for name, x in inputs.items()})
        return {name: x[None] for name, x in outputs.items()}

    def _regulate(self, inputs: Arrays) -> Arrays:
        seed, segment = inputs["NOISE_KEY"].tolist()
        frames, counts = self.frames(inputs, seed, segment)
        total = int(counts.sum())
        stop = max(first_stop(inputs["WINDOW"].item(), total), 1)
        window = type(self).cut(self._manifest, frames, Window(seed, segment, 0, stop).padded())
        # Where the window holds the whole segment, the front has no use for the frames.
        rest = {name: rows if stop < total else rows[:1] for name, rows in frames.items()}
        return window | rest | {"COUNTS": counts.astype(np.int32)}

    @abstractmethod
    def frames(self, inputs: Arrays, seed: int, segment: int) -> tuple[Arrays, NDArray[np.int64]]:
        """Return the whole segment's frames by name, and how many of them each token has."""


class PriorRegulator(Regulator):
    """Repeats each token's Gaussian for its frames, and draws from it."""

    cut = prior_window

    def frames(self, inputs: Arrays, seed: int, segment: int) -> tuple[Arrays, NDArray[np.int64]]:
        # Spans round up, as they do for the Piper voice that taught them.
        counts = frame_counts(np.ceil(inputs["SPANS"]), inputs["SPEED"])
        mean, std = (inputs[name].repeat(counts, axis=0) for name in ("MEAN", "STD"))
        draw = noise(seed, segment, Purpose.PRIOR, 0, mean.size).reshape(mean.shape)
        return {"ALL_FRAMES": mean + std * draw}, counts


def _take(seed: int, segment: int, tokens: int) -> Samples:
    """Return `(3, tokens)`: how this seed's take differs from the predicted prosody."""
    turns = tokens // TAKE_TOKENS + 2
    draws = noise(seed, segment, Purpose.PROSODY, 0, 3 * turns).reshape(turns, 3) * TAKE_SPREADS
    draws += np.tanh(noise(seed, -1, Purpose.PROSODY, 0, 3)) * TAKE_OFFSETS
    at = np.arange(tokens) / TAKE_TOKENS
    return np.array([np.interp(at, np.arange(turns), curve) for curve in draws.T], np.float32)


class PitchRegulator(Regulator):
    """Repeats each token's state, and adds its timing and draws the F0 contour."""

    cut = mel_window

    def frames(self, inputs: Arrays, seed: int, segment: int) -> tuple[Arrays, NDArray[np.int64]]:
        spans = heard_spans(inputs["SPANS"])
        spans[0] = max(spans[0], 1)
        height, spread, length = _take(seed, segment, len(spans))
        counts = frame_counts(np.maximum(spans * np.exp(length), spans > 0), inputs["SPEED"])
        melody = inputs["LOG_F0"] - inputs["LOG_F0"][counts > 0].mean()
        moved = inputs["LOG_F0"] + spread[:, None] * melody
        moved += (height + np.log(inputs["PITCH"].clip(0.1, 10)))[:, None]
        f0_hz = f0_contour(moved, counts)
        hidden = inputs["HIDDEN"].repeat(counts, axis=0)
        return {"ALL_FRAMES": np.hstack([hidden, timing(counts)]), "ALL_F0": f0_hz}, counts
