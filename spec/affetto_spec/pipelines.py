"""The pipelines, and what an export tells the server about one."""

import importlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from affetto_spec.stages import Stage

PIPELINES = ("dets",)
"""Each name is a module here, in `affetto_export.pipelines` and in `affetto_server.pipelines`."""

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    pipeline: str
    sample_rate: int
    hop_samples: int
    voices: list[str]
    """The first is the default."""
    espeak_voice: str
    phoneme_ids: dict[str, list[int]]
    geometry: dict[str, int]
    """The sizes from which the pipeline's module in this package works out its stages."""

    def stages(self) -> tuple[Stage, ...]:
        module = importlib.import_module(f"affetto_spec.{self.pipeline}")
        return tuple(module.stages(module.Geometry(**self.geometry)))

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls(**json.loads((folder / MANIFEST).read_text()))
