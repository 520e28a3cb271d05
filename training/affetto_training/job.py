"""What a recipe is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import sha256_of
from affetto_training.corpus.layouts import Recording, list_corpus

Size = Literal["compact", "paper"]


@dataclass(frozen=True)
class Job:
    corpora: Sequence[Path]
    checkpoint: Path
    size: Size | None = None
    scale: int | None = None
    init: Path | None = None
    acoustic: Path | None = None
    encoder: Path | None = None
    references: Path | None = None
    rehearse: Sequence[Path] | None = None
    voice: str | None = None
    speaker: int | None = None
    hub: str | None = None
    layers: Sequence[int] | None = None
    harden: bool | None = None
    no_orthogonality: bool | None = None
    only_emotions: bool | None = None

    def recordings(self) -> list[Recording]:
        return [recording for corpus in self.corpora for recording in list_corpus(corpus)]

    def starting_weights(self) -> dict[str, str | None]:
        """Return the hash of each checkpoint that the run takes, to tell it from other runs."""
        paths = {"--init": self.init, "--acoustic": self.acoustic, "--encoder": self.encoder}
        return {option: sha256_of(path) if path else None for option, path in paths.items()}

    def take(self, *options: str) -> None:
        """Fail if any option was given but these, which the recipe honours."""
        for name in OPTIONS:
            if name not in options and getattr(self, name) is not None:
                raise InvalidArgumentError(f"this recipe cannot honour --{name.replace('_', '-')}")
        if self.init and self.size:
            raise InvalidArgumentError("with --init, this recipe cannot honour --size")


OPTIONS = [field.name for field in fields(Job) if field.default is None]
