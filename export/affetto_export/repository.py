"""Filling a Triton model repository from the checked-in configs and exported graphs."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import affetto_repository
from affetto_export import configs
from affetto_export.cache import export_all, listens
from affetto_spec.cache.wheels import SILERO
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.manifest import MANIFEST, Manifest, Precision
from affetto_spec.pipelines import PIPELINES, SPEAKING, owner_of
from affetto_spec.shared import hifigan
from affetto_spec.stages import Stage
from affetto_spec.wire import VOICES_MODEL

TEMPLATES, VERSION = Path(affetto_repository.__path__[0]), "1"


def fill(repository: Path, exports: Sequence[Path], link: bool = False) -> None:
    """Add the models of each exported pipeline; `link` points to graphs in place of copying."""
    _copy_model(TEMPLATES / VOICES_MODEL, repository)
    manifests = {export: Manifest.read(export) for export in exports}
    vocoder = next((m for m in manifests.values() if m.pipeline == hifigan.NAME), None)
    for export, manifest in manifests.items():
        pipeline = PIPELINES.get(manifest.pipeline)
        if vocoder and pipeline and vocoder.pipeline in pipeline.shared:
            rate = (vocoder if manifest.pipeline in SPEAKING else manifest).sample_rate
            manifest = replace(
                manifest,
                sample_rate=rate,
                hop_samples=vocoder.hop_samples,
                weights=f"{manifest.weights}+{vocoder.weights}",
                precision="int8" if vocoder.precision == "int8" else manifest.precision,
            )
        for template in TEMPLATES.iterdir():
            if owner_of(template.name) == manifest.pipeline:
                _copy_model(template, repository)
        manifest.write(repository / manifest.pipeline)
        if manifest.pipeline in SPEAKING:
            # The regulator changes with the weights, so it keeps their sizes beside its code.
            manifest.write(repository / f"{manifest.pipeline}_regulator" / VERSION)
        for stage in manifest.stages():
            model = repository / stage.name
            base = configs.read_config(model / configs.CONFIG)
            # A checkpoint of another size needs other dimensions; otherwise keep the comments.
            if (config := configs.fitted_config(base, stage)) != base:
                configs.write_config(model / configs.CONFIG, config)
            configs.write_config(
                model / configs.TENSORRT_CONFIG, configs.tensorrt_config(config, stage)
            )
            source, graph = export / f"{stage.name}.onnx", model / VERSION / "model.onnx"
            if link:
                graph.symlink_to(source)
            else:
                shutil.copy(source, graph)


def manifests_in(repository: Path) -> list[Manifest]:
    if not (paths := sorted(repository.glob(f"*/{MANIFEST}"))):
        raise InvalidArgumentError(f"{repository} is not a repository from `affetto export`")
    return [Manifest.read(path.parent) for path in paths]


def stages_in(repository: Path) -> list[Stage]:
    return [stage for manifest in manifests_in(repository) for stage in manifest.stages()]


def write_repository(
    folder: Path,
    pipelines: Sequence[str] | None,
    checkpoints: Sequence[Path],
    precision: Precision | None,
) -> None:
    """Write a repository that stands alone. It appears whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidArgumentError(f"{folder} already exists; give a new or empty folder")
    exports, folder = export_all(pipelines, checkpoints, precision), folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".affetto-", dir=folder.parent) as scratch:
        fill(repository := Path(scratch, "repository"), exports)
        if any(listens(Manifest.read(export).pipeline) for export in exports):
            shutil.copy(SILERO.path(), repository)
        repository.rename(folder)


def _copy_model(template: Path, repository: Path) -> None:
    model = repository / template.name
    shutil.copytree(template, model, ignore=shutil.ignore_patterns("__pycache__"))
    (model / VERSION).mkdir(exist_ok=True)
