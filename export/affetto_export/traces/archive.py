"""A model's traces as one small file, which says what checkpoints they fit."""

import io
import json
import lzma
import tarfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from affetto_export.traces.sources import Checkpoints
from affetto_models.catalogue import read_header, read_shapes
from affetto_spec.files import replacing, sha256_of
from affetto_spec.manifest import Manifest

HEADER = "trace.json"
FREE_SETTINGS = ("inventory", "voices")
"""These parts of a config reach a graph only through the shapes of its weights."""


def shipped(model: str) -> Path:
    return Path(__file__).with_name(f"{model}.tar.xz")


def digest_of(checkpoints: Checkpoints) -> str:
    return "+".join(sha256_of(path)[:12] for path in checkpoints)


def settings_of(checkpoints: Checkpoints) -> list[dict[str, Any]]:
    configs = (read_header(path).config for path in checkpoints)
    return [{k: v for k, v in config.items() if k not in FREE_SETTINGS} for config in configs]


def shapes_of(checkpoints: Checkpoints) -> dict[str, list[int]]:
    return {
        f"{model}/{name}": shape
        for path in checkpoints
        for model in [read_header(path).model]
        for name, shape in read_shapes(path).items()
    }


@dataclass(frozen=True)
class Trace:
    manifest: Manifest
    """It lacks the fields that `contents.described` adds."""
    settings: list[dict[str, Any]]
    shapes: dict[str, list[int]]
    """These are of the checkpoints' tensors."""
    tables: list[str]
    """These tensors are only looked up in, as that of the voices is, and may have any length."""
    graphs: Mapping[str, bytes]
    calibrated_for: str = ""
    """This is the `digest_of` the checkpoints on which `ranges` were measured."""
    ranges: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    """For each stage, these are its int8 layers, and the `Range`s of each."""

    def fits(self, checkpoints: Checkpoints) -> bool:
        ours, theirs = (
            {name: shape[name in self.tables :] for name, shape in shapes.items()}
            for shapes in (self.shapes, shapes_of(checkpoints))
        )
        return ours == theirs and self.settings == settings_of(checkpoints)

    def write(self, path: Path) -> None:
        header = asdict(self)
        files = header.pop("graphs")
        with (
            replacing(path) as scratch,
            tarfile.open(scratch, "w:xz", preset=6 | lzma.PRESET_EXTREME) as archive,
        ):
            for name, data in ({HEADER: json.dumps(header).encode()} | files).items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))

    @classmethod
    def read(cls, path: Path) -> "Trace":
        with tarfile.open(path, "r|xz") as archive:
            files = {m.name: file.read() for m in archive if (file := archive.extractfile(m))}
        header = json.loads(files.pop(HEADER))
        return cls(Manifest(**header.pop("manifest")), **header, graphs=files)
