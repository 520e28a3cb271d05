"""What a recipe is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Size = Literal["compact", "paper"]


@dataclass(frozen=True)
class Job:
    corpus: Path
    checkpoint: Path
    size: Size | None = None
    init: Path | None = None
    voice: str | None = None
    speaker: int = 0
