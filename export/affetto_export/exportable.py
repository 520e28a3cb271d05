"""A model as PyTorch modules with their stages' signatures, and inputs that fit them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from affetto_export.examples import example_feed
from affetto_spec.manifest import Manifest
from affetto_spec.stages import Stage


@dataclass(frozen=True)
class Graph:
    stage: Stage
    module: nn.Module
    exact: tuple[str, ...] = ()
    """Modules that stay in fp32 in every engine, by part of their path. "" is all of them."""


@dataclass(frozen=True)
class Exportable:
    manifest: Manifest
    graphs: tuple[Graph, ...]


def example_inputs(stage: Stage, batch: int, length: int, free: int = 3) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, example_feed(stage, batch, length, free).values()))
