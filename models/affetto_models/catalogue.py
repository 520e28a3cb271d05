"""Finding and identifying checkpoints without importing torch, which takes seconds."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file

from affetto_spec.arrays import Arrays
from affetto_spec.errors import InvalidArgumentError

FORMAT_VERSION = 2
"""Format 2 added config keys whose defaults are what format 1 meant."""


@dataclass(frozen=True)
class Header:
    model: str
    config: dict[str, Any]


def bundled(model: str) -> Path:
    return Path(__file__).parent / "weights" / f"{model}.safetensors"


def default_inventory() -> dict[str, Any]:
    """Return the phonemes and voices of the model that speaks in the default voice."""
    inventory: dict[str, Any] = read_header(bundled("emoq_tts")).config["inventory"]
    return inventory


def read_header(path: Path, model: str | None = None) -> Header:
    """Say what a checkpoint holds; with `model`, refuse any other."""
    if not path.is_file():
        raise InvalidArgumentError(f"checkpoint {path} is not a file")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["affetto"])
    except (SafetensorError, KeyError) as error:
        raise InvalidArgumentError(
            f"{path} is not a whole checkpoint written by `affetto train` ({error})"
        ) from error
    if header["format"] > FORMAT_VERSION:
        raise InvalidArgumentError(
            f"{path} has checkpoint format {header['format']}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade Affetto"
        )
    if model not in (None, header["model"]):
        raise InvalidArgumentError(f"{path} holds {header['model']}, not {model}")
    return Header(header["model"], header["config"])


def read_tensors(path: Path) -> Arrays:
    """Return the tensors of a safetensors file, with fp16 widened to fp32."""
    tensors = load_file(path).items()
    return {name: x.astype(np.float32) if x.dtype == np.float16 else x for name, x in tensors}


def read_shapes(path: Path) -> dict[str, list[int]]:
    with safe_open(path, "numpy") as file:
        names = file.keys()
        return {name: file.get_slice(name).get_shape() for name in names}
