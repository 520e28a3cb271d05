"""Triton's configs, as the launcher and the public models read them."""

from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

Config = Any

CONFIG = "config.pbtxt"


def read_config(model: Path) -> Config:
    return text_format.Parse((model / CONFIG).read_text(), model_config_pb2.ModelConfig())


def configs_in(repository: Path) -> list[Config]:
    return [read_config(path.parent) for path in sorted(repository.glob(f"*/{CONFIG}"))]


def parameters_of(config: Config) -> dict[str, str]:
    return {key: value.string_value for key, value in config.parameters.items()}
