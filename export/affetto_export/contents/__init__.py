"""What a checkpoint adds to a trace, found without torch. A model's module here may have:

`describe(config, tensors)`, which returns the fields of its manifest that follow from its weights;
`borrowed(config)`, which returns the published weights that its graphs use beside its own;
`INT8`, which gives the `Layers` of each stage that can be narrowed at no cost in sound.
"""

from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from affetto_export.int8 import Layers
from affetto_models.catalogue import read_header, read_tensors
from affetto_spec.arrays import Arrays
from affetto_spec.manifest import Manifest


def _member(model: str, name: str) -> Any:
    module = f"{__name__}.{model}"
    return getattr(import_module(module), name, None) if find_spec(module) else None


def described(manifest: Manifest, checkpoint: Path) -> Manifest:
    header = read_header(checkpoint)
    if describe := _member(header.model, "describe"):
        return replace(manifest, **describe(header.config, read_tensors(checkpoint)))
    return manifest


def borrowed_by(checkpoint: Path) -> Arrays:
    header = read_header(checkpoint)
    borrowed = _member(header.model, "borrowed")
    return borrowed(header.config) if borrowed else {}


def int8_layers(model: str) -> dict[str, Layers]:
    return _member(model, "INT8") or {}
