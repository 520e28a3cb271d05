"""Holding an engine to ONNX Runtime before it is installed."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from affetto_export.examples import example_feed
from affetto_spec.arrays import Arrays
from affetto_spec.errors import AffettoError
from affetto_spec.stages import Stage

TOLERANCES = {"fp32": 2e-3, "mixed": 3e-2}
"""The most `drift` in each precision."""
QUIETEST = 1e-3


class DriftError(AffettoError):
    """An engine runs, but its results are wrong."""


Runner = Callable[[Arrays], Arrays]


def in_onnx_runtime(model: Path | bytes) -> Runner:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(names, feed), strict=True))


def on_gpu(plan: bytes) -> Runner:
    from polygraphy.backend.trt import EngineFromBytes, TrtRunner

    def run(feed: Arrays) -> Arrays:
        with TrtRunner(EngineFromBytes(plan)) as runner:
            return {name: np.array(output) for name, output in runner.infer(feed).items()}

    return run


def profile_feeds(stage: Stage) -> Iterator[tuple[str, Arrays]]:
    for size, point in zip(("smallest", "usual", "largest"), stage.profile, strict=True):
        yield f"its {size} shape", example_feed(stage, *point)


def drift(ours: NDArray[Any], exact: NDArray[Any]) -> float:
    """Return the error's RMS over the output's."""
    error, level = (np.sqrt(np.square(x).mean()) for x in (ours - exact, exact))
    return float(error / max(level, QUIETEST))


def compare(what: str, ours: Arrays, exact: Arrays, precision: str) -> None:
    for name, wanted in exact.items():
        if not np.isfinite(ours[name]).all():
            raise DriftError(f"{what} gives NaN or infinity in {name}")
        if (error := drift(ours[name], wanted)) > TOLERANCES[precision]:
            raise DriftError(f"{what} drifts by {error:.2g} of {name}")


def check(stage: Stage, graph: Path, candidate: Runner, precision: str) -> None:
    reference = in_onnx_runtime(graph)
    for where, feed in profile_feeds(stage):
        what = f"the {precision} engine of {stage.name}, at {where},"
        compare(what, candidate(feed), reference(feed), precision)


def build_checked(
    stage: Stage,
    graph: Path,
    precision: str,
    build: Callable[[str], bytes],
    run: Callable[[bytes], Runner],
) -> tuple[bytes, str | None]:
    """Return a plan that passes, and the reason if it had to be built again in fp32."""
    try:
        check(stage, graph, run(plan := build(precision)), precision)
    except DriftError as error:
        if precision == "fp32":
            raise
        return build_checked(stage, graph, "fp32", build, run)[0], str(error)
    return plan, None
