"""What differs between the text-to-speech pipelines: what their two ensembles are sent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np

from affetto_server.request import SpeechRequest
from affetto_server.text import Segment
from affetto_server.windows import Window
from affetto_spec.arrays import Arrays, Samples, excerpt, mask
from affetto_spec.limits import TOKEN_BUCKETS, bucket
from affetto_spec.pipelines import Manifest


class Run(Protocol):
    """Runs the model `PIPELINE_<part>`."""

    def __call__(self, part: str, inputs: Arrays, *outputs: str) -> Arrays: ...


def by_token(values: Sequence[float], tokens: int) -> Samples:
    """Padded to `tokens` with the last."""
    return np.array([*values, *[values[-1]] * (tokens - len(values))], np.float32)


class Steps(ABC):
    """Made anew for each request. Arrays here have no batch axis."""

    honoured: ClassVar[tuple[str, ...]] = ("TEXT", "VOICE", "SPEED", "VOLUME_DB", "SEED")
    in_ssml: ClassVar[tuple[str, ...]] = ()
    """What it honours that SSML alone can ask for, beside rate and volume."""
    max_tokens: ClassVar[int]

    def __init__(self, manifest: Manifest, request: SpeechRequest, run: Run) -> None:
        self.manifest, self.request, self.run = manifest, request, run

    def sentence_inputs(self, segment: Segment, index: int, window_frames: int) -> Arrays:
        tokens = bucket(len(segment.ids), TOKEN_BUCKETS)
        return {
            "IDS": excerpt(np.array(segment.ids, np.int32), 0, tokens),
            "TOKEN_MASK": mask(len(segment.ids), 0, tokens),
            "SPEED": by_token([self.request.speed * w.style.rate for w in segment.words], tokens),
            "NOISE_KEY": np.array([self.request.seed, index], np.int64),
            "WINDOW": np.array([window_frames], np.int32),
        } | self.conditioning(segment, index, tokens)

    @abstractmethod
    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        """The sentence ensemble's other inputs, for a segment padded to `tokens`."""

    @abstractmethod
    def vocoder_inputs(self, segment: Segment, frames: Samples, window: Window) -> Arrays:
        """For a later window of the frames that the sentence ensemble returned."""
