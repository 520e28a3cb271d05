"""Holding an engine to ONNX Runtime before it is installed."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

from affetto_export.exportable import example_inputs
from affetto_spec.arrays import Arrays
from affetto_spec.errors import AffettoError
from affetto_spec.stages import Stage

TOLERANCES = {"fp32": 2e-3, "mixed": 3e-2}
"""The error's RMS over the output's."""
QUIETEST = 1e-3


class DriftError(AffettoError):
    """An engine runs, but its results are wrong."""


Runner = Callable[[Arrays], Arrays]


def in_onnx_runtime(model: Path | bytes) -> Runner:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(names, feed), strict=True))


def on_gpu(trt: Any, plan: bytes, stage: Stage) -> Runner:
    engine = trt.Runtime(trt.Logger()).deserialize_cuda_engine(plan)
    context = engine.create_execution_context()

    def run(feed: Arrays) -> Arrays:
        buffers = {name: torch.from_numpy(array).cuda() for name, array in feed.items()}
        for name, buffer in buffers.items():
            context.set_input_shape(name, tuple(buffer.shape))
        outputs = {
            port.name: torch.full(tuple(context.get_tensor_shape(port.name)), torch.nan).cuda()
            for port in stage.graph_outputs
        }
        for name, buffer in (buffers | outputs).items():
            context.set_tensor_address(name, buffer.data_ptr())
        if not context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
            raise AffettoError(f"the engine of {stage.name} does not run")
        return {name: buffer.cpu().numpy() for name, buffer in outputs.items()}

    return run


def profile_feeds(stage: Stage) -> Iterator[tuple[str, Arrays]]:
    for size, point in zip(("smallest", "usual", "largest"), stage.profile, strict=True):
        pairs = zip(stage.graph_inputs, example_inputs(stage, *point), strict=True)
        yield f"its {size} shape", {port.name: x.numpy() for port, x in pairs}


def compare(what: str, ours: Arrays, exact: Arrays, precision: str) -> None:
    for name, wanted in exact.items():
        if not np.isfinite(ours[name]).all():
            raise DriftError(f"{what} gives NaN or infinity in {name}")
        error = np.sqrt(np.square(ours[name] - wanted).mean())
        if (drift := error / max(np.sqrt(np.square(wanted).mean()), QUIETEST)) > TOLERANCES[
            precision
        ]:
            raise DriftError(f"{what} drifts by {drift:.2g} of {name}")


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
    """A plan that passes. If it had to be built again in fp32, also the reason."""
    try:
        check(stage, graph, run(plan := build(precision)), precision)
    except DriftError as error:
        if precision == "fp32":
            raise
        return build_checked(stage, graph, "fp32", build, run)[0], str(error)
    return plan, None
