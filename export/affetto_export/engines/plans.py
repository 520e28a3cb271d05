"""A repository's TensorRT engines, through `tensorrt` or else `tensorrt-rtx`."""

import ctypes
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

import onnx

from affetto_export.engines import builder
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
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76
"""The numbers of these attributes in CUDA's driver API."""


@dataclass(frozen=True)
class Platform:
    """A plan runs only on what it was built with."""

    library: str
    version: str
    gpu: str | None
    architecture: int | None
    """The GPU's compute capability, such as 90 for an H100."""

    @property
    def timings_file(self) -> str:
        """TensorRT refuses timings that another GPU or version measured, so each has its own."""
        return re.sub(r"\W+", "-", f"timings {self.version} {self.gpu}") + ".cache"

    @classmethod
    def find(cls) -> "Platform":
        for name in filter(importlib.util.find_spec, LIBRARIES):
            return cls(name, importlib.import_module(name).__version__, *_first_gpu())
        raise AffettoError("building engines needs TensorRT; install `tensorrt` or `tensorrt-rtx`")


@dataclass(frozen=True)
class Built:
    """What a plan turned out to hold."""

    precision: str
    drift: str | None
    """Why it is in fp32, where mixed precision was asked for."""
    attention: str | None
    """Either "plugin" or "function", in a stage that has the gated attention."""
    checked: bool


def _first_gpu() -> tuple[str | None, int | None]:
    """Return its name and architecture, from the driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None, None
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        return None, None
    driver.cuDeviceGetName(name := ctypes.create_string_buffer(256), len(name), device)
    driver.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, device)
    return name.value.decode(), 10 * major.value + minor.value


def build_engines(
    repository: Path, stages: Sequence[Stage], platform: Platform, precision: str
) -> list[str]:
    """Build each plan that is missing or stale, and return those stages' names."""
    headers = plugin_headers(platform)
    common = asdict(platform) | {
        "precision": precision,
        "plugin": headers and compiler.source_digest(),
    }
    folders = {stage.name: repository / stage.name / "1" for stage in stages}
    stamps = {name: common | {"graph": sha256_of(path / GRAPH)} for name, path in folders.items()}
    stale = [stage for stage in stages if not _is_fresh(folders[stage.name], stamps[stage.name])]
    plugin = repository / PLUGIN if headers else None
    if not (plugin and headers and platform.architecture):
        (repository / PLUGIN).unlink(missing_ok=True)
    elif stale or not plugin.exists():
        log.info("Compiling the plugin for sm_%d against %s", platform.architecture, headers)
        with replacing(plugin) as scratch:
            library = _runtime_library(platform, headers)
            compiler.compile_plugin(scratch, platform.architecture, headers, library)
    # TensorRT-RTX measures nothing while it builds.
    timings = repository / platform.timings_file if platform.library == "tensorrt" else None
    if not platform.gpu:
        log.warning("There is no GPU here, so the engines are built but not run or checked")
    with worker_pool(1) as pool:
        for stage in stale:
            log.info("Building %s in %s with %s", stage.name, precision, platform.library)
            folder = folders[stage.name]
            for name in (STAMP, PLAN):
                (folder / name).unlink(missing_ok=True)
            try:
                job = pool.submit(_install, platform, stage, folder, precision, plugin, timings)
                built = job.result()
            except BrokenProcessPool as error:
                raise AffettoError(f"TensorRT crashed while building {stage.name}") from error
            if built.drift:
                log.warning("Built %s in fp32 instead: %s", stage.name, built.drift)
            with replacing(folder / STAMP) as scratch:
                stamp = stamps[stage.name] | {"built": asdict(built)}
                scratch.write_text(json.dumps(stamp, indent=1))
    return [stage.name for stage in stale]


def _is_fresh(folder: Path, stamp: dict[str, object]) -> bool:
    if not ((folder / PLAN).exists() and (folder / STAMP).exists()):
        return False
    return bool(stamp.items() <= json.loads((folder / STAMP).read_text()).items())


def _install(
    platform: Platform,
    stage: Stage,
    folder: Path,
    precision: str,
    plugin: Path | None,
    timings: Path | None,
) -> Built:
    builder.use_library(platform.library, plugin)
    graph = folder / GRAPH

    def build(precision: str) -> bytes:
        return builder.build(stage, graph, precision, bool(plugin), timings)

    if platform.gpu:
        from affetto_export.engines import engine_check

        plan, drift = engine_check.build_checked(
            stage, graph, precision, build, engine_check.on_gpu
        )
    else:
        plan, drift = build(precision), None
    with replacing(folder / PLAN) as scratch:
        scratch.write_bytes(plan)
    form = "plugin" if plugin else "function"
    attention = form if builder.attention_nodes(onnx.load(graph)) else None
    return Built("fp32" if drift else precision, drift, attention, bool(platform.gpu))


def _runtime_library(platform: Platform, headers: Path) -> Path:
    """Return the libnvinfer that goes with these headers, or else the Python package's."""
    name = f"libnvinfer.so.{platform.version.partition('.')[0]}"
    packaged = Path(sysconfig.get_path("platlib"), "tensorrt_libs")
    folders = Path("/usr/lib/x86_64-linux-gnu"), headers.parent / "lib", packaged
    for folder in folders:
        if (folder / name).exists():
            return folder / name
    raise AffettoError(f"the plugin needs {name}, in one of {', '.join(map(str, folders))}")


def plugin_headers(platform: Platform) -> Path | None:
    """Return the headers to compile the plugin against, or say why it cannot be had here."""
    given = os.environ.get(HEADERS_VARIABLE)
    folders = map(Path, [given] if given else HEADER_FOLDERS)
    headers = next((folder for folder in folders if (folder / "NvInferRuntime.h").exists()), None)
    reason: str | None
    if platform.library != "tensorrt":
        reason = "TensorRT-RTX takes no plugins"
    elif given and not headers:
        raise AffettoError(f"{HEADERS_VARIABLE} is {given}, which has no NvInferRuntime.h")
    elif not platform.architecture:
        reason = "there is no GPU to compile for"
    elif not (reason := compiler.obstacle(platform.architecture)):
        if headers:
            return headers
        reason = f"TensorRT's headers were not found; set {HEADERS_VARIABLE} to their folder"
    log.warning("The gated attention is built from its ONNX function, not the kernel: %s", reason)
    return None
