"""What a recipe is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.layouts import Recording, list_corpus

Size = Literal["compact", "paper"]


@dataclass(frozen=True)
class Job:
    corpora: Sequence[Path]
    checkpoint: Path
    size: Size | None = None
    init: Path | None = None
    voice: str | None = None
    speaker: int | None = None

    def recordings(self) -> list[Recording]:
        return [recording for corpus in self.corpora for recording in list_corpus(corpus)]

    def refuse(self, *options: str) -> None:
        """Fail if any of these options, which the recipe cannot honour, was given."""
        for option in options:
            if getattr(self, option) is not None:
                raise InvalidArgumentError(f"this recipe cannot honour --{option}")
