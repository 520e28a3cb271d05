"""Batches are drawn on the CPU. For a GPU, other processes draw them ahead, so it never waits."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

B = TypeVar("B", bound=tuple[Any, ...])


class _Endless(IterableDataset[B]):
    def __init__(self, draw: Callable[[], B]) -> None:
        self._draw = draw

    def __iter__(self) -> Iterator[B]:
        while True:
            yield self._draw()


def _moved(batch: B, device: torch.device) -> B:
    """Return a named tuple with its tensors on `device`."""
    return type(batch)(
        *(x.to(device, non_blocking=True) if isinstance(x, Tensor) else x for x in batch)
    )


def feed(draw: Callable[[], B], device: torch.device, loaders: int) -> Iterator[B]:
    """`draw` returns a named tuple, and takes all of its randomness from torch's generator."""
    batches: Any = _Endless(draw)
    if loaders:
        batches = DataLoader(
            batches,
            batch_size=None,
            num_workers=loaders,
            pin_memory=device.type == "cuda",
            multiprocessing_context="fork",
        )
    for batch in batches:
        yield _moved(batch, device)
