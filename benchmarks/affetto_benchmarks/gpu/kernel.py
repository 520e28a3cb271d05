"""The fused kernel's error, its safety, and its speed beside PyTorch's forms of the operator."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention

from affetto_benchmarks.gpu.timing import microseconds
from affetto_kernels import fused, reference
from affetto_spec.pipelines.diff_emotion_vc import EMOTION_TOKENS

TOLERANCES = {torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
"""This is a few roundings of outputs up to about 4."""
WIDTH = 384
AWKWARD = (
    (1, 1, [1], 64),
    (17, 129, [129, 1, 64], 192),
    (129, 17, [17, 16], WIDTH),
    (70, 81, [81, 80], WIDTH),
    (300, 40, [40, 33, 2], WIDTH),
    (500, 40, [40, 33, 2], 128),
    (999, 33, [33, 16, 2, 1, 32], WIDTH),
    (1000, 151, [151, 3, 77, 150, 16, 17, 1], 512),
    (4001, 20, [20, 3, 17, 1], 448),
)
TIMED = [
    (batch, frames, keys)
    for keys in (EMOTION_TOKENS, 151)
    for batch, frames in ((1, 100), (1, 1000), (8, 300), (32, 100), (32, 1000))
]
"""Batches, frames and keys. The tuning sees none of these."""
SANITIZER_TIMEOUT_S = 150


def problem(
    queries: int, keys: int, lengths: Sequence[int], width: int, dtype: torch.dtype, device: str
) -> list[Tensor]:
    torch.manual_seed(0)
    query, other = torch.randn(2, len(lengths), queries, width)
    key, value = torch.randn(2, len(lengths), keys, width)
    weight, bias = torch.randn(width, 2 * width) / width**0.5, torch.randn(width)
    floats = (x.to(device, dtype) for x in (query * 2, key, value, other, weight, bias))
    return [*floats, torch.tensor(lengths, dtype=torch.int32, device=device)]


def in_float64(inputs: Sequence[Tensor]) -> Tensor:
    wide = [*(x.double() for x in inputs[:-1]), inputs[-1]]
    return reference.gated_cross_attention(*wide)


def errors() -> Iterator[dict[str, Any]]:
    """Compare the kernel with the reference in float64."""
    for dtype, tolerance in TOLERANCES.items():
        for shape in AWKWARD:
            inputs = problem(*shape, dtype, "cuda")
            error = float((fused.gated_cross_attention(*inputs) - in_float64(inputs)).abs().max())
            yield {"dtype": str(dtype), "shape": shape, "error": error, "ok": error < tolerance}


def launch_each() -> None:
    for dtype in TOLERANCES:
        for shape in AWKWARD:
            fused.gated_cross_attention(*problem(*shape, dtype, "cuda"))
    torch.cuda.synchronize()


def sanitise() -> Iterator[dict[str, Any]]:
    if not (sanitizer := shutil.which("compute-sanitizer")):
        yield {"ok": False, "problem": "compute-sanitizer is not on the PATH"}
        return
    script = f"import sys; sys.path[:0] = {sys.path}; import {__name__} as m; m.launch_each()"
    for tool in ("memcheck", "racecheck"):
        options = f"--tool={tool}", "--error-exitcode=1", "--kernel-name=kns=affetto"
        # Without PyTorch's pool, each tensor is an allocation of its own, whose end can be seen.
        command = "env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "timeout", str(SANITIZER_TIMEOUT_S)
        done = subprocess.run(
            [*command, sanitizer, *options, sys.executable, "-c", script],
            capture_output=True,
            text=True,
        )
        yield {"tool": tool, "ok": done.returncode == 0, "output": done.stdout[-400:]}


def sdpa_then_gate(*inputs: Tensor) -> Tensor:
    _, key, _, other, weight, bias, lengths = inputs
    q, k, v = (x.unflatten(2, (-1, reference.HEAD_WIDTH)).transpose(1, 2) for x in inputs[:3])
    seen = torch.arange(key.shape[1], device=key.device) < lengths[:, None, None, None]
    attended = scaled_dot_product_attention(q, k, v, seen).transpose(1, 2).flatten(2)
    return other.lerp(attended, linear(torch.cat([attended, other], 2), weight, bias).sigmoid())


def speeds() -> Iterator[dict[str, Any]]:
    """Time it in fp16."""
    # Past this limit, `torch.compile` would quietly run new shapes uncompiled.
    torch._dynamo.config.recompile_limit = len(TIMED) + 1
    peers: dict[str, Callable[..., Tensor]] = {
        "eager": reference.gated_cross_attention,
        "sdpa": sdpa_then_gate,
        "compiled": torch.compile(sdpa_then_gate, dynamic=False),
    }
    for batch, frames, keys in TIMED:
        inputs = problem(frames, keys, [keys] * batch, WIDTH, torch.half, "cuda")
        ours = microseconds(partial(fused.gated_cross_attention, *inputs))
        theirs = {name: microseconds(partial(form, *inputs)) for name, form in peers.items()}
        yield {
            "batch": batch,
            "frames": frames,
            "keys": keys,
            "us": {"kernel": ours, **theirs},
            "times_the_best": min(theirs.values()) / ours,
        }
