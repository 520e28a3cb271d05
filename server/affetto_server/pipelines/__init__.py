"""What differs between pipelines: the tensors that their two ensembles are sent."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from affetto_server.request import SpeechRequest
from affetto_server.text import Segment
from affetto_spec.arrays import Arrays, Samples, excerpt, mask
from affetto_spec.limits import TOKEN_BUCKETS, bucket
from affetto_spec.pipelines import Manifest

Run = Callable[[str, Arrays, str], Samples]
"""Runs the model `PIPELINE_<first argument>` and returns its named output."""


class Steps(ABC):
    """Made anew for each request. Arrays here have no batch axis."""

    honoured: ClassVar[tuple[str, ...]] = ("TEXT", "VOICE", "SPEED", "SEED")
    max_tokens: ClassVar[int]

    def __init__(self, manifest: Manifest, request: SpeechRequest, run: Run) -> None:
        self.manifest, self.request, self.run = manifest, request, run

    def acoustic_inputs(self, segment: Segment, index: int) -> Arrays:
        tokens = bucket(len(segment.ids), TOKEN_BUCKETS)
        return {
            "IDS": excerpt(np.array(segment.ids, np.int32), 0, tokens),
            "TOKEN_MASK": mask(len(segment.ids), 0, tokens),
            "SPEED": np.array([self.request.speed], np.float32),
        } | self.conditioning(segment, index, tokens)

    @abstractmethod
    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        """The acoustic ensemble's other inputs, for a segment padded to `tokens`."""

    @abstractmethod
    def vocoder_inputs(self, index: int, frames: Samples, start: int, stop: int) -> Arrays:
        """For frames `start` to `stop` of what the acoustic ensemble returned."""


def steps_of(pipeline: str) -> type[Steps]:
    steps: type[Steps] = importlib.import_module(f"{__name__}.{pipeline}").STEPS
    return steps
