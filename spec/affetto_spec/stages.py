"""How a graph stage declares its tensors. Export, profiles and warm-up all derive from it."""

import sys
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from affetto_spec.limits import MAX_BATCH


@dataclass(frozen=True)
class Axis:
    """This is a dimension of `scale * length + offset`, where length is the stage's variable."""

    scale: int = 1
    offset: int = 0
    up_to: int | None = None
    """If given, the dimension is free: any size from 1 to this, whatever the length."""

    def size(self, length: int, free: int) -> int:
        return min(free, self.up_to) if self.up_to else self.scale * length + self.offset


@dataclass(frozen=True)
class Port:
    name: str
    dims: tuple[int | Axis, ...]
    """These leave out the batch."""
    dtype: Literal["float32", "int32"] = "float32"

    def shape(self, batch: int, length: int, free: int = 3) -> tuple[int, ...]:
        sizes = (d if isinstance(d, int) else d.size(length, free) for d in self.dims)
        return (batch, *sizes)


@dataclass(frozen=True)
class Stage:
    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    lengths: tuple[int, ...]
    """This is every length that a front model sends, rising."""
    states: tuple[Port, ...] = ()
    """Triton's implicit state: zero at a sequence's start, and never seen by a caller."""
    common_lengths: tuple[int, ...] = ()
    """These are the lengths of nearly all calls, for which a GPU captures CUDA graphs."""

    @property
    def graph_inputs(self) -> tuple[Port, ...]:
        return *self.inputs, *(replace(port, name=f"{port.name}_IN") for port in self.states)

    @property
    def graph_outputs(self) -> tuple[Port, ...]:
        return *self.outputs, *(replace(port, name=f"{port.name}_OUT") for port in self.states)

    @property
    def profile(self) -> tuple[tuple[int, int, int], ...]:
        """Return the smallest, usual and largest arguments of `Port.shape`."""
        usual = self.lengths[len(self.lengths) // 2]
        return (1, self.lengths[0], 1), (1, usual, 2), (MAX_BATCH, self.lengths[-1], sys.maxsize)


class SequenceFlags(NamedTuple):
    """These give a request's place in one of Triton's sequences."""

    id: int
    start: bool
    end: bool


LARGEST_SHAPES = "affetto.largest_shapes"
"""This is the ONNX metadata key under which a graph states each input's largest shape, as JSON."""
