"""A repository's TensorRT engines, through `tensorrt` or else `tensorrt-rtx`."""

import importlib.util
import json
import logging
import os
import re
import sysconfig
from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass
from pathlib import Path

from affetto_export import builder
from affetto_export.workers import worker_pool
from affetto_kernels import compiler
from affetto_spec.errors import AffettoError
from affetto_spec.files import replacing, sha256_of
from affetto_spec.stages import Stage

log = logging.getLogger(__name__)

LIBRARIES = ("tensorrt", "tensorrt_rtx")
GRAPH, PLAN, STAMP = "model.onnx", "model.plan", "plan.json"
PLUGIN = "libaffetto_plugin.so"
HEADERS_VARIABLE = "TENSORRT_INCLUDE"
HEADER_FOLDERS = ("/usr/include/x86_64-linux-gnu", "/usr/include", "/usr/local/tensorrt/include")


@dataclass(frozen=True)
class Platform:
    """A plan runs only on what it was built with."""

    library: str
    version: str
    gpu: str | None

    @property
    def timings_file(self) -> str:
        """TensorRT refuses timings that another GPU or version measured, so each has its own."""
        return re.sub(r"\W+", "-", f"timings {self.version} {self.gpu}") + ".cache"

    @classmethod
    def find(cls) -> "Platform":
        import torch

        for name in filter(importlib.util.find_spec, LIBRARIES):
            gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else None
            return cls(name, importlib.import_module(name).__version__, gpu)
        raise AffettoError("building engines needs TensorRT; install `tensorrt` or `tensorrt-rtx`")


def build_engines(
    repository: Path, stages: Sequence[Stage], platform: Platform, precision: str
) -> list[str]:
    """Build each plan that is missing or stale, and return those stages' names."""
    plugin, built = _plugin(repository, platform), []
    # TensorRT-RTX measures nothing while it builds.
    timings = repository / platform.timings_file if platform.library == "tensorrt" else None
    if not platform.gpu:
        log.warning("There is no GPU here, so the engines are built but not run or checked")
    with worker_pool(1) as pool:
        for stage in stages:
            folder = repository / stage.name / "1"
            stamp = asdict(platform) | {
                "precision": precision,
                "graph": sha256_of(folder / GRAPH),
                "plugin": plugin and sha256_of(compiler.KERNEL) + sha256_of(compiler.PLUGIN),
            }
            text, path = json.dumps(stamp, indent=1), folder / STAMP
            if (folder / PLAN).exists() and path.exists() and path.read_text() == text:
                continue
            log.info("Building %s in %s with %s", stage.name, precision, platform.library)
            for stale in (path, folder / PLAN):
                stale.unlink(missing_ok=True)
            try:
                job = pool.submit(_install, platform, stage, folder, precision, plugin, timings)
                if drift := job.result():
                    log.warning("Built %s in fp32 instead: %s", stage.name, drift)
            except BrokenProcessPool as error:
                raise AffettoError(f"TensorRT crashed while building {stage.name}") from error
            path.write_text(text)
            built.append(stage.name)
    return built


def _install(
    platform: Platform,
    stage: Stage,
    folder: Path,
    precision: str,
    plugin: Path | None,
    timings: Path | None,
) -> str | None:
    builder.use_library(platform.library, plugin)

    def build(precision: str) -> bytes:
        return builder.build(stage, folder / GRAPH, precision, timings)

    if platform.gpu:
        from affetto_export import engine_check

        run = engine_check.on_gpu
        plan, drift = engine_check.build_checked(stage, folder / GRAPH, precision, build, run)
    else:
        plan, drift = build(precision), None
    with replacing(folder / PLAN) as scratch:
        scratch.write_bytes(plan)
    return drift


def _runtime_library(platform: Platform, headers: Path) -> Path:
    """Return the libnvinfer that goes with these headers, or else the Python package's."""
    name = f"libnvinfer.so.{platform.version.partition('.')[0]}"
    packaged = Path(sysconfig.get_path("platlib"), "tensorrt_libs")
    folders = Path("/usr/lib/x86_64-linux-gnu"), headers.parent / "lib", packaged
    for folder in folders:
        if (folder / name).exists():
            return folder / name
    raise AffettoError(f"the plugin needs {name}, in one of {', '.join(map(str, folders))}")


def _plugin(repository: Path, platform: Platform) -> Path | None:
    """TensorRT-RTX takes no plugins, and builds the operator from its ONNX function."""
    if platform.library != "tensorrt":
        return None
    given = os.environ.get(HEADERS_VARIABLE)
    for folder in map(Path, [given] if given else HEADER_FOLDERS):
        if (folder / "NvInferRuntime.h").exists():
            log.info("Compiling the plugin against %s", folder)
            with replacing(repository / PLUGIN) as scratch:
                compiler.compile_plugin(scratch, folder, _runtime_library(platform, folder))
            return repository / PLUGIN
    if given:
        raise AffettoError(f"{HEADERS_VARIABLE} is {given}, which has no NvInferRuntime.h")
    log.warning("No TensorRT headers, so no fused kernel; set %s to build it", HEADERS_VARIABLE)
    return None
