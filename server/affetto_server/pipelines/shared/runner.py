"""What a front model and a pipeline hand to each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from affetto_frontend.isolation import Workers
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.manifest import Manifest
from affetto_spec.stages import SequenceFlags
from affetto_spec.wire import Fault, Word


class Call(Protocol):
    """Runs another model of this server, on arrays that have a batch axis."""

    def __call__(
        self,
        model: str,
        inputs: Arrays,
        outputs: Sequence[str],
        sequence: SequenceFlags | None = None,
    ) -> Arrays: ...


@dataclass(frozen=True)
class Request:
    inputs: Arrays
    """The pipeline honours all of these."""
    expect_work: Callable[[float], None]
    """Call this with the request's size, in any one unit. It refuses what would be too late."""
    window_frames: Sequence[int] = ()
    """Each call of the vocoder takes at most this many frames. The last size repeats."""
    timestamps: bool = False
    allow_empty: bool = False
    """If this is set, text with nothing to say gives silence and not an error."""


@dataclass(frozen=True)
class Chunk:
    samples: Samples
    last: bool
    words: Sequence[Word] = ()
    language: str = ""
    voice: str = ""
    """The first chunk of speech has these two."""
    warnings: Sequence[Fault] = ()


Chunks = Generator[Chunk, None, None]


class LiveStream(Protocol):
    def push(self, samples: Samples, last: bool = False) -> Samples: ...

    def take_warnings(self) -> Sequence[Fault]: ...

    def close(self) -> None: ...


@dataclass
class Runner(ABC):
    """One is made for each generation of weights, and many threads use it at once."""

    manifest: Manifest
    call: Call
    workers: Workers
    repository: Path

    @abstractmethod
    def run(self, request: Request) -> Chunks:
        """Yield the audio. Between chunks, the front checks for cancellation and takes turns."""

    def warm_up(self) -> None:  # noqa: B027
        """Do now whatever would delay the first request."""

    def open_stream(self, inputs: Arrays) -> LiveStream:
        """A pipeline that declares PCM implements this too."""
        raise NotImplementedError

    def infer(self, model: str, inputs: Arrays, *outputs: str) -> Arrays:
        """Run another model on arrays that have no batch axis."""
        batch = {name: np.ascontiguousarray(array[None]) for name, array in inputs.items()}
        return {name: array[0] for name, array in self.call(model, batch, outputs).items()}
