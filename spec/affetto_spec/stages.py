"""How a graph stage declares its tensors. Export, profiles and warm-up all derive from it."""

from dataclasses import dataclass
from typing import Literal

from affetto_spec.limits import MAX_BATCH


@dataclass(frozen=True)
class Axis:
    """A dimension of `scale * length + offset`, where length is the stage's one variable."""

    scale: int = 1
    offset: int = 0


@dataclass(frozen=True)
class Port:
    name: str
    dims: tuple[int | Axis, ...]
    """Without the batch."""
    dtype: Literal["float32", "int32"] = "float32"

    def shape(self, batch: int, length: int) -> tuple[int, ...]:
        sizes = (d if isinstance(d, int) else d.scale * length + d.offset for d in self.dims)
        return (batch, *sizes)


@dataclass(frozen=True)
class Stage:
    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    lengths: tuple[int, ...]
    """Every length that a front model sends, rising."""

    @property
    def profile(self) -> tuple[tuple[int, int], ...]:
        """The smallest, usual and largest (batch, length)."""
        usual = self.lengths[len(self.lengths) // 2]
        return (1, self.lengths[0]), (1, usual), (MAX_BATCH, self.lengths[-1])


LARGEST_SHAPES = "affetto.largest_shapes"
"""The ONNX metadata key under which a graph states each input's largest shape, as JSON."""
