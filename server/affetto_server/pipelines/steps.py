"""What differs between the text-to-speech pipelines: what their two ensembles are sent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np

from affetto_server.request import SpeechRequest
from affetto_server.text import Segment
from affetto_spec.arrays import Arrays, Samples, excerpt, mask
from affetto_spec.limits import TOKEN_BUCKETS, bucket
from affetto_spec.pipelines import Manifest


class Run(Protocol):
    """Runs the model `PIPELINE_<part>`."""

    def __call__(self, part: str, inputs: Arrays, *outputs: str) -> Arrays: ...


def by_token(values: Sequence[float], tokens: int) -> Samples:
    """Padded to `tokens` with the last."""
    return np.pad(np.array(values, np.float32), (0, tokens - len(values)), "edge")


class Steps(ABC):
    """Made anew for each request. Arrays here have no batch axis."""

    honoured: ClassVar[tuple[str, ...]] = ("TEXT", "VOICE", "SPEED", "SEED")
    in_ssml: ClassVar[tuple[str, ...]] = ()
    """What it honours that SSML alone can ask for, beside rate and volume."""
    max_tokens: ClassVar[int]

    def __init__(self, manifest: Manifest, request: SpeechRequest, run: Run) -> None:
        self.manifest, self.request, self.run = manifest, request, run

    def acoustic_inputs(self, segment: Segment, index: int) -> Arrays:
        tokens = bucket(len(segment.ids), TOKEN_BUCKETS)
        return {
            "IDS": excerpt(np.array(segment.ids, np.int32), 0, tokens),
            "TOKEN_MASK": mask(len(segment.ids), 0, tokens),
            "SPEED": by_token([self.request.speed * w.style.rate for w in segment.words], tokens),
        } | self.conditioning(segment, index, tokens)

    @abstractmethod
    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        """The acoustic ensemble's other inputs, for a segment padded to `tokens`."""

    @abstractmethod
    def vocoder_inputs(
        self, segment: Segment, index: int, frames: Samples, start: int, stop: int
    ) -> Arrays:
        """For frames `start` to `stop` of what the acoustic ensemble returned."""
