"""Where the weights of a trace come from."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from affetto_export.contents import borrowed_by
from affetto_models.catalogue import read_header, read_tensors
from affetto_spec.arrays import Arrays
from affetto_spec.errors import AffettoError

Checkpoints = tuple[Path, ...]
"""A model's own checkpoint, and then those of the models that are exported into its graphs."""


def sources_of(checkpoints: Checkpoints) -> Arrays:
    """Return every weight that the model's graphs may use, as `MODEL/TENSOR`."""
    return {
        f"{model}/{name}": tensor
        for path in checkpoints
        for model in [read_header(path).model]
        for name, tensor in (borrowed_by(path) | read_tensors(path)).items()
    }


def leading(source: NDArray[np.generic], shape: tuple[int, ...]) -> NDArray[np.generic]:
    """A layer may keep only the first rows of a tensor, as the vocoder does at a lower rate."""
    return source[: shape[0]] if shape and source.shape else source


def source_of(name: str, weight: NDArray[np.generic], sources: Arrays) -> str:
    """Find a module's weight by its values. Of equal ones, take the one whose name ends most alike.

    Names alone would not do, since stages and libraries hold layers under names of their own.
    """
    equal = [key for key, x in sources.items() if np.array_equal(leading(x, weight.shape), weight)]
    if not equal:
        raise AffettoError(f"{name} is in no checkpoint, nor among the model's `borrowed` weights")
    return max(equal, key=lambda key: sum(key.endswith(name[at:]) for at in range(len(name))))
