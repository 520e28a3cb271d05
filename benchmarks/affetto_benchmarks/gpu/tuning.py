"""Choosing the shapes of the kernel's blocks for the GPU at hand, for `launch_16_bit`."""

import ctypes
import itertools
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

from affetto_benchmarks.gpu.kernel import TOLERANCES, in_float64, problem
from affetto_benchmarks.gpu.timing import microseconds
from affetto_kernels import compiler, fused
from affetto_kernels.reference import HEAD_WIDTH
from affetto_spec.pipelines.diff_emotion_vc import EMOTION_TOKENS

ATTENTIONS = [
    f"Attention<T, {warps}, {tiles}, {keys}, {resident}>"
    for warps, tiles, resident in (
        (1, 1, 1),
        (2, 1, 1),
        (4, 1, 2),
        (4, 1, 4),
        (8, 1, 2),
        (4, 2, 2),
        (4, 2, 3),
    )
    for keys in (32, 48, 80)
]
GATES = [
    f"Gate<T, {', '.join(str(digits))}>"
    for digits in (
        *(111171, 211171, 121171, 221171, 221141, 411171, 421161, 421141, 431142),
        *(222161, 222141, 222134, 242142, 242132, 222232, 222242, 422142, 422132, 232142),
        *(233142, 243132, 224232, 244132, 422232, 223232, 224222),
    )
]
"""Each digit is one of `Gate`'s parameters. All fit the 99 KiB of shared memory that an L4 has."""
ROWS = (1, 40), (1, 180), (1, 360), (2, 360), (4, 320), (6, 340), (16, 240), (12, 600), (20, 1200)
SIZES = [
    (batch, frames, keys, width)
    for batch, frames in ROWS
    for keys, width in ((EMOTION_TOKENS, 384), (128, 384), (EMOTION_TOKENS, 192))
]
TIERS, FINALISTS = 4, 4
Pair = tuple[str, str]
Kernels = Mapping[str, Callable[..., int]]


def compile_shapes() -> Kernels:
    """Return each shape that spills no registers."""

    def build(index: int, shape: str) -> Callable[..., int] | None:
        source, library = Path(folder, f"{index}.cu"), Path(folder, f"{index}.so")
        source.write_text(f"""
            #include "{shape.partition("<")[0].lower()}.cuh"
            using T = affetto::Half;
            extern "C" int start(const AffettoProblem* p, void* stream) {{
              return affetto::{shape}::start(*p, stream);
            }}""")
        report = compiler.compile_library(library, architecture, [source])
        return ctypes.CDLL(str(library)).start if " 0 bytes stack frame" in report else None

    shapes, architecture = ATTENTIONS + GATES, fused.current_architecture()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        built = pool.map(build, itertools.count(), shapes)
        return {shape: start for shape, start in zip(shapes, built, strict=True) if start}


class Trial:
    def __init__(self, kernels: Kernels, batch: int, frames: int, keys: int, width: int) -> None:
        self.inputs = problem(frames, keys, [keys] * batch, width, torch.half, "cuda")
        self.kernels, self.exact = kernels, in_float64(self.inputs)
        self.written = torch.randn_like(self.inputs[0]), torch.randn_like(self.inputs[0])
        self.problem = fused.describe(*self.inputs, *self.written)
        processors = torch.cuda.get_device_properties().multi_processor_count
        self.load: int = batch * frames * width // HEAD_WIDTH // processors

    def time(self, *shapes: str) -> float:
        def work() -> None:
            stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
            for shape in shapes:
                if status := self.kernels[shape](ctypes.byref(self.problem), stream):
                    raise RuntimeError(f"{shape} failed with CUDA error {status}")

        return microseconds(work)

    def time_checked(self, pair: Pair) -> float:
        for tensor in self.written:
            tensor.fill_(torch.nan)
        taken = self.time(*pair)
        # The greatest of millions of errors is larger than that of the checks' small problems.
        if not (error := (self.written[0] - self.exact).abs().max()) < 2 * TOLERANCES[torch.half]:
            raise RuntimeError(f"{pair} is wrong by {error}")
        return taken

    def best_pairs(self) -> list[Pair]:
        """The kernels overlap, so the best of each alone are then timed together."""
        kinds = ([shape for shape in kind if shape in self.kernels] for kind in (ATTENTIONS, GATES))
        attentions, gates = (sorted(kind, key=self.time)[:FINALISTS] for kind in kinds)
        return sorted(itertools.product(attentions, gates), key=self.time_checked)[:FINALISTS]


def choose(loads: Sequence[int], times: Mapping[Pair, Sequence[float]]) -> list[tuple[int, Pair]]:
    """Return the tiers with the least product of times, each with the load at which it starts."""

    def best(low: float, high: float) -> tuple[float, Pair]:
        inside = [i for i, load in enumerate(loads) if low <= load < high]
        return min((sum(math.log(row[i]) for i in inside), pair) for pair, row in times.items())

    edges = [math.isqrt(a * b) + 1 for a, b in itertools.pairwise(sorted(set(loads)))]
    spans = {span: best(*span) for span in itertools.combinations([0, *edges, math.inf], 2)}
    plans = (
        list(itertools.pairwise([0, *cuts, math.inf]))
        for cuts in itertools.combinations(edges, TIERS - 1)
    )
    plan = min(plans, key=lambda plan: sum(spans[span][0] for span in plan))
    return [(int(span[0]), spans[span][1]) for span in plan]


def tiers() -> Iterator[dict[str, Any]]:
    kernels = compile_shapes()
    trials = [Trial(kernels, *size) for size in SIZES]
    pairs = {pair for trial in trials for pair in trial.best_pairs()}
    times = {pair: [trial.time_checked(pair) for trial in trials] for pair in pairs}
    for load, pair in choose([trial.load for trial in trials], times):
        yield {"from_load": load, "shapes": pair, "us": times[pair]}
