"""One module for each pipeline, whose `PRODUCER(manifest, call)` turns requests into audio."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from affetto_spec.arrays import Arrays, Samples
from affetto_spec.pipelines import Manifest
from affetto_spec.wire import Word


class Turn(NamedTuple):
    """A request's place in a sequence."""

    sequence: int
    start: bool
    end: bool


class Call(Protocol):
    """Runs another model of this server."""

    def __call__(
        self, model: str, inputs: Arrays, outputs: Sequence[str], turn: Turn | None = None
    ) -> Arrays: ...


def run_row(call: Call, model: str, inputs: Arrays, *outputs: str) -> Arrays:
    """For arrays with no batch axis."""
    batch = {name: np.ascontiguousarray(array[None]) for name, array in inputs.items()}
    return {name: array[0] for name, array in call(model, batch, outputs).items()}


@dataclass(frozen=True)
class Chunk:
    samples: Samples
    last: bool
    words: Sequence[Word] = ()


class Order(NamedTuple):
    inputs: Arrays
    windows: Sequence[int]
    """For speech: the most frames in each call of the vocoder. The last size repeats."""
    timed: bool
    """Whether the caller wants timestamps."""


Producer = Callable[[Order], Iterator[Chunk]]
"""Several threads may call one at once."""


def producer_for(manifest: Manifest, call: Call) -> Producer:
    module = importlib.import_module(f"{__name__}.{manifest.pipeline}")
    producer: Producer = module.PRODUCER(manifest, call)
    return producer
