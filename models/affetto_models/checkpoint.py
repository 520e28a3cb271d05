"""Checkpoints: one safetensors file that carries its model's name, config and format version."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from safetensors.torch import load_file, save
from torch import Tensor, nn

from affetto_models.catalogue import FORMAT_VERSION, read_header
from affetto_models.config import Config
from affetto_spec.files import replacing

C = TypeVar("C", bound=Config)


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    tensors: dict[str, Tensor]


def save_checkpoint(path: Path, model: str, config: Config, tensors: Mapping[str, Tensor]) -> None:
    """Write `tensors` in fp16; a crash leaves any earlier file whole."""
    halves = {
        name: (t.half() if t.is_floating_point() else t).detach().cpu().contiguous()
        for name, t in tensors.items()
    }
    if broken := [name for name, t in halves.items() if not t.isfinite().all()]:
        raise ArithmeticError(f"{broken[0]} is not finite in fp16; {path} was not written")
    header = {"format": FORMAT_VERSION, "model": model, "config": config.model_dump(mode="json")}
    with replacing(path) as scratch:
        scratch.write_bytes(save(halves, {"affetto": json.dumps(header)}))


def load_checkpoint(path: Path, model: str | None = None) -> Checkpoint:
    header = read_header(path, model)
    tensors = {n: t.float() if t.is_floating_point() else t for n, t in load_file(path).items()}
    return Checkpoint(header.config, tensors)


class Storable(nn.Module, Generic[C]):
    """This is a model that its config alone can rebuild."""

    name: ClassVar[str]
    config_type: type[C]

    def __init__(self, config: C) -> None:
        super().__init__()
        self.config = config

    def stored_state(self) -> Mapping[str, Tensor]:
        return self.state_dict()

    def inherited_state(self) -> dict[str, Tensor]:
        """Return the tensors that `stored_state` leaves out."""
        return {}

    def save(self, path: Path) -> None:
        save_checkpoint(path, self.name, self.config, self.stored_state())

    @classmethod
    def load(cls, path: Path) -> Self:
        checkpoint = load_checkpoint(path, cls.name)
        model = cls(cls.config_type.model_validate(checkpoint.config))
        model.load_state_dict(model.inherited_state() | checkpoint.tensors)
        return model.eval()
