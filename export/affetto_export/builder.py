"""The calls into TensorRT. They run in a process of their own, as it aborts on some graphs."""

import ctypes
import importlib
from pathlib import Path
from typing import Any

import onnx

from affetto_export.precision import mixed
from affetto_spec.errors import AffettoError
from affetto_spec.files import replacing
from affetto_spec.stages import Stage


def load_library(library: str, plugin: Path | None) -> Any:
    trt = importlib.import_module(library)
    if plugin:
        # The plugin finds TensorRT's registry among the symbols that are already loaded.
        ctypes.CDLL(f"libnvinfer.so.{trt.__version__.partition('.')[0]}", ctypes.RTLD_GLOBAL)
        ctypes.CDLL(str(plugin))
    return trt


def build(trt: Any, stage: Stage, graph: Path, precision: str, timings: Path | None) -> bytes:
    """`timings` is a file in which TensorRT keeps what it has measured, for later builds."""
    problems: list[str] = []

    class Log(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            # A profile whose smallest or largest shape cannot run is only a warning.
            if int(severity) <= int(trt.ILogger.ERROR) or "not self-consistent" in message:
                problems.append(message)

    logger = Log()
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser, model = trt.OnnxParser(network, logger), onnx.load(graph)
    if not parser.parse((mixed(model) if precision == "mixed" else model).SerializeToString()):
        raise AffettoError(f"{trt.__name__} cannot parse {stage.name}: {parser.get_error(0)}")
    profile = builder.create_optimization_profile()
    for port in stage.graph_inputs:
        profile.set_shape(port.name, *(port.shape(*point) for point in stage.profile))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    if timings:
        config.clear_flag(trt.BuilderFlag.TF32)  # It would round fp32 layers to 10 bits.
        known = config.create_timing_cache(timings.read_bytes() if timings.exists() else b"")
        config.set_timing_cache(known, ignore_mismatch=False)
    problems.clear()  # Before this point, a machine with no GPU logs errors that do not matter.
    engine = builder.build_serialized_network(network, config)
    if engine is None or problems:
        raise AffettoError(f"{trt.__name__} cannot build {stage.name}: {'; '.join(problems)}")
    if timings:
        with replacing(timings) as scratch:
            scratch.write_bytes(bytes(config.get_timing_cache().serialize()))
    return bytes(engine)
