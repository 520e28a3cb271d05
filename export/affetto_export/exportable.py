"""A model as PyTorch modules with their stages' signatures, and inputs that fit them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from affetto_spec.manifest import Manifest
from affetto_spec.stages import Stage

EXAMPLE_SYMBOLS = 40
EXAMPLE_RANGES = {
    "F0": (180.0, 30.0),
    "MEL": (-6.0, 1.0),
    "PCM": (0.0, 0.05),
    "CONTOUR": (0.0, 0.1),
    "ANGLES": (0.8, 0.1),
    "PITCH": (1.0, 0.05),
    "TIMBRE": (0.0, 0.05),
    "PARTIAL": (0.01, 0.003),
}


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
    """Return random inputs, in which every row of a mask ends at a different place."""
    generator = torch.Generator().manual_seed(length)
    inputs = []
    for port in stage.graph_inputs:
        shape = port.shape(batch, length, free)
        if port.name.endswith("MASK"):
            ends = shape[1] - torch.arange(batch)[:, None] * (shape[1] // (batch + 1))
            inputs.append((torch.arange(shape[1]) < ends).float())
        elif port not in stage.inputs:
            inputs.append(torch.rand(shape, generator=generator) / 10)
        elif port.dtype == "int32":
            choices = EXAMPLE_SYMBOLS if port.name in ("IDS", "EMOTION_COUNT") else 1
            inputs.append(torch.randint(choices, shape, generator=generator).int())
        else:
            mean, std = EXAMPLE_RANGES.get(port.name.rpartition("_")[2], (0.0, 1.0))
            inputs.append(torch.normal(mean, std, shape, generator=generator))
    return tuple(inputs)
