"""The calls into TensorRT. They run in a process of their own, as it aborts on some graphs."""

import ctypes
import importlib
from pathlib import Path
from typing import Any

import onnx

from affetto_export.precision import mixed
from affetto_export.surgery import without_layout_nodes
from affetto_spec.errors import AffettoError
from affetto_spec.files import replacing
from affetto_spec.stages import Stage


def load_library(library: str, plugin: Path | None) -> Any:
    trt = importlib.import_module(library)
    if plugin:
        ctypes.CDLL(str(plugin))
    return trt


def build(trt: Any, stage: Stage, graph: Path, precision: str, timings: Path | None) -> bytes:
    """`timings` is a file in which TensorRT keeps what it has measured, for later builds."""
    errors, bad_shapes = list[str](), list[str]()

    class Log(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            # A profile whose smallest or largest shape cannot run is only a warning, while a tactic
            # that is passed over is an error. So errors only explain a build that has failed.
            if "not self-consistent" in message:
                bad_shapes.append(message)
            elif int(severity) <= int(trt.ILogger.ERROR):
                errors.append(message)

    logger = Log()
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser, model = trt.OnnxParser(network, logger), without_layout_nodes(onnx.load(graph))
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
        if not (known and config.set_timing_cache(known, ignore_mismatch=False)):
            # It was measured on another GPU, or by another TensorRT.
            config.set_timing_cache(known := config.create_timing_cache(b""), ignore_mismatch=False)
    errors.clear()  # Before this point, a machine with no GPU logs errors that do not matter.
    engine = builder.build_serialized_network(network, config)
    if engine is None or bad_shapes:
        causes = "; ".join(bad_shapes or errors[-3:])
        raise AffettoError(f"{trt.__name__} cannot build {stage.name}: {causes}")
    if timings:
        with replacing(timings) as scratch:
            scratch.write_bytes(bytes(known.serialize()))
    return bytes(engine)
