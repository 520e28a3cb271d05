"""A model's traces as one small file, which says what checkpoints they fit."""

import io
import json
import lzma
import tarfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from affetto_export.traces.sources import Checkpoints
from affetto_models.catalogue import read_header, read_shapes
from affetto_spec.files import replacing
from affetto_spec.manifest import Manifest

HEADER = "trace.json"
FREE_SETTINGS = ("inventory", "voices")
"""These parts of a config reach a graph only through the shapes of its weights."""


def shipped(model: str) -> Path:
    return Path(__file__).with_name(f"{model}.tar.xz")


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
