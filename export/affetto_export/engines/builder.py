"""Polygraphy makes the calls into TensorRT, in a process of their own: some graphs abort it."""

import ctypes
import importlib
import os
import tempfile
from pathlib import Path

import onnx

from affetto_export.precision import mixed
from affetto_export.surgery import without_layout_nodes
from affetto_kernels.names import OPERATOR
from affetto_spec.errors import AffettoError
from affetto_spec.stages import Stage


def use_library(library: str, plugin: Path | None) -> None:
    """Call this before Polygraphy is imported, which is when it chooses."""
    os.environ["POLYGRAPHY_USE_TENSORRT_RTX"] = str(int(library == "tensorrt_rtx"))
    # The package opens its own libnvinfer by path. Loaded before that, the plugin would bring in
    # the system's as a second copy, and register where the parser never looks.
    importlib.import_module(library)
    if plugin:
        ctypes.CDLL(str(plugin))


def attention_nodes(model: onnx.ModelProto) -> int:
    return sum(node.op_type == OPERATOR for node in model.graph.node)


def for_tensorrt(graph: Path, precision: str, plugin: bool) -> onnx.ModelProto:
    model = without_layout_nodes(onnx.load(graph))
    if plugin:
        # TensorRT's parser prefers a node's function to a plugin of its name.
        for function in [function for function in model.functions if function.name == OPERATOR]:
            model.functions.remove(function)
    return mixed(model) if precision == "mixed" else model


def build(stage: Stage, graph: Path, precision: str, plugin: bool, timings: Path | None) -> bytes:
    """TensorRT keeps what it has measured in the file `timings`, for later builds."""
    from polygraphy.backend import trt
    from polygraphy.exception import PolygraphyException
    from polygraphy.logger import G_LOGGER

    model, profile = for_tensorrt(graph, precision, plugin), trt.Profile()
    for port in stage.graph_inputs:
        profile.add(port.name, *(port.shape(*point) for point in stage.profile))
    known = str(timings) if timings and timings.exists() else None
    config = trt.CreateConfig(profiles=[profile], load_timing_cache=known)
    with tempfile.NamedTemporaryFile("r") as log:
        G_LOGGER.colors, G_LOGGER.log_file = False, log.name
        try:
            parsed = trt.network_from_onnx_bytes(model.SerializeToString(), strongly_typed=True)
            plugins = sum(layer.type.name == "PLUGIN_V3" for layer in parsed[1])
            if plugin and plugins < attention_nodes(model):
                raise AffettoError(f"TensorRT did not use the loaded plugin in {stage.name}")
            engine = trt.engine_bytes_from_network(parsed, config, timings and str(timings))
        except PolygraphyException:
            engine = None
        lines = log.read().splitlines()
    # A profile whose smallest or largest shape cannot run is only a warning, while a tactic that is
    # passed over is an error. So errors only explain a build that has failed.
    bad_shapes = [line for line in lines if "not self-consistent" in line]
    if engine is None or bad_shapes:
        errors = [line for line in lines if line.startswith(("[E]", "[!]"))]
        raise AffettoError(
            f"TensorRT cannot build {stage.name}: {' '.join(bad_shapes or errors[-3:])}"
        )
    return bytes(engine)
