"""TensorRT engines with dynamic profiles, through `tensorrt` or else `tensorrt-rtx`."""

import importlib
import importlib.util
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from affetto_spec.errors import AffettoError
from affetto_spec.stages import Stage

LIBRARIES = ("tensorrt", "tensorrt_rtx")


def installed_library() -> str:
    for name in LIBRARIES:
        if importlib.util.find_spec(name):
            return name
    raise AffettoError("building engines needs TensorRT; install `tensorrt` or `tensorrt-rtx`")


def build_engine(library: str, stage: Stage, graph: Path, plan: Path) -> None:
    """Builds in a process of its own, because TensorRT aborts on some graphs."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            plan.write_bytes(pool.submit(_build, library, stage, graph).result())
        except BrokenProcessPool as error:
            raise AffettoError(f"TensorRT crashed while building {stage.name}") from error


def _build(library: str, stage: Stage, graph: Path) -> bytes:
    trt: Any = importlib.import_module(library)
    problems: list[str] = []

    class Log(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            # A profile whose smallest or largest shape cannot run is only a warning.
            if int(severity) <= int(trt.ILogger.ERROR) or "not self-consistent" in message:
                problems.append(message)

    logger = Log()
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(graph)):
        raise AffettoError(f"{library} cannot parse {stage.name}: {parser.get_error(0)}")
    profile = builder.create_optimization_profile()
    for port in stage.inputs:
        profile.set_shape(port.name, *(port.shape(*point) for point in stage.profile))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    problems.clear()  # Before this point, a machine with no GPU logs errors that do not matter.
    engine = builder.build_serialized_network(network, config)
    if engine is None or problems:
        raise AffettoError(f"{library} cannot build {stage.name}: {'; '.join(problems)}")
    return bytes(engine)
