"""Filling a Triton model repository from the checked-in configs and exported graphs."""

import logging
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

import affetto_repository
from affetto_export.cache import export_all
from affetto_export.engines import build_engine, installed_library
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.pipelines import Manifest
from affetto_spec.stages import Axis, Stage
from affetto_spec.wire import VOICES_MODEL

log = logging.getLogger(__name__)

TEMPLATES = Path(affetto_repository.__path__[0])
CONFIG, VERSION = "config.pbtxt", "1"
DATA_TYPES = {"float32": model_config_pb2.TYPE_FP32, "int32": model_config_pb2.TYPE_INT32}


def read_config(model: Path) -> Any:
    return text_format.Parse((model / CONFIG).read_text(), model_config_pb2.ModelConfig())


def fitted_config(model: Path, stage: Stage) -> Any:
    """The model's config, with its tensors and warm-up as the stage declares them."""
    config = read_config(model)
    for field, ports in (("input", stage.inputs), ("output", stage.outputs)):
        config.ClearField(field)
        for port in ports:
            dims = [-1 if isinstance(dim, Axis) else dim for dim in port.dims]
            getattr(config, field).add(name=port.name, data_type=DATA_TYPES[port.dtype], dims=dims)
    config.ClearField("model_warmup")
    warmup = config.model_warmup.add(name="usual", batch_size=1)
    for port in stage.inputs:
        sample = warmup.inputs[port.name]
        sample.data_type, sample.zero_data = DATA_TYPES[port.dtype], True
        sample.dims.extend(port.shape(*stage.profile[1])[1:])
    return config


def fill(repository: Path, exports: Sequence[Path], link: bool = False) -> list[Stage]:
    """Add the models of each exported pipeline; `link` points to graphs in place of copying."""
    _copy_model(TEMPLATES / VOICES_MODEL, repository)
    stages = []
    for export in exports:
        manifest = Manifest.read(export)
        for template in TEMPLATES.glob(f"{manifest.pipeline}*"):
            _copy_model(template, repository)
        manifest.write(repository / manifest.pipeline)
        for stage in manifest.stages():
            model = repository / stage.name
            # A checkpoint of another size needs other dimensions; otherwise keep the comments.
            if (config := fitted_config(model, stage)) != read_config(model):
                (model / CONFIG).write_text(text_format.MessageToString(config))
            source, graph = export / f"{stage.name}.onnx", model / VERSION / "model.onnx"
            if link:
                graph.symlink_to(source)
            else:
                shutil.copy(source, graph)
            stages.append(stage)
    return stages


def write_repository(
    folder: Path, pipelines: Sequence[str] | None, checkpoints: Sequence[Path], engines: bool
) -> None:
    """A repository that stands alone. It appears whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidArgumentError(f"{folder} already exists; give a new or empty folder")
    library = installed_library() if engines else None
    exports = export_all(pipelines, checkpoints)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".affetto-", dir=folder.parent) as scratch:
        repository = Path(scratch, "repository")
        for stage in fill(repository, exports):
            if library:
                log.info("Building %s with %s", stage.name, library)
                version = repository / stage.name / VERSION
                build_engine(library, stage, version / "model.onnx", version / "model.plan")
        repository.rename(folder)


def _copy_model(template: Path, repository: Path) -> None:
    model = repository / template.name
    shutil.copytree(template, model, ignore=shutil.ignore_patterns("__pycache__"))
    (model / VERSION).mkdir(exist_ok=True)
