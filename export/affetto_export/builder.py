"""Polygraphy makes the calls into TensorRT, in a process of their own: some graphs abort it."""

import ctypes
import os
import tempfile
from pathlib import Path

import onnx

from affetto_export.precision import mixed
from affetto_export.surgery import without_layout_nodes
from affetto_spec.errors import AffettoError
from affetto_spec.stages import Stage


def use_library(library: str, plugin: Path | None) -> None:
    """Call this before Polygraphy is imported, which is when it chooses."""
    os.environ["POLYGRAPHY_USE_TENSORRT_RTX"] = str(int(library == "tensorrt_rtx"))
    if plugin:
        ctypes.CDLL(str(plugin))


def build(stage: Stage, graph: Path, precision: str, timings: Path | None) -> bytes:
    """TensorRT keeps what it has measured in the file `timings`, for later builds."""
    from polygraphy.backend import trt
    from polygraphy.exception import PolygraphyException
    from polygraphy.logger import G_LOGGER

    model, profile = without_layout_nodes(onnx.load(graph)), trt.Profile()
    model = mixed(model) if precision == "mixed" else model
    for port in stage.graph_inputs:
        profile.add(port.name, *(port.shape(*point) for point in stage.profile))
    known = str(timings) if timings and timings.exists() else None
    config = trt.CreateConfig(profiles=[profile], load_timing_cache=known)
    network = trt.NetworkFromOnnxBytes(model.SerializeToString(), strongly_typed=True)
    with tempfile.NamedTemporaryFile("r") as log:
        G_LOGGER.colors, G_LOGGER.log_file = False, log.name
        try:
            engine = trt.engine_bytes_from_network(network, config, timings and str(timings))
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
