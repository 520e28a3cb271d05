"""The CUDA kernel as the PyTorch operator `affetto::gated_cross_attention`, for inference."""

import ctypes
import tempfile
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from affetto_kernels.compiler import compile_library
from affetto_kernels.reference import HEAD_WIDTH

TYPES = {torch.float32: 0, torch.float16: 1, torch.bfloat16: 2}
MAX_HEADS, ALIGNMENT = 8, 16


class Problem(ctypes.Structure):
    """This is `AffettoProblem` of `csrc/launch.h`."""

    _fields_ = (("pointers", ctypes.c_void_p * 9), ("sizes_and_type", ctypes.c_int32 * 5))


def current_architecture() -> int:
    major, minor = torch.cuda.get_device_capability()
    return 10 * major + minor


@cache
def library(architecture: int) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        compile_library(path := Path(folder, "libaffetto_kernel.so"), architecture)
        return ctypes.CDLL(str(path))


def describe(*tensors: Tensor) -> Problem:
    """Describe the operator's inputs, output and scratch memory, which must all be contiguous."""
    query, key, *_, lengths, _, _ = tensors
    (batch, queries, width), keys = query.shape, key.shape[1]
    rows, memory = query.shape, (batch, keys, width)
    wanted = [rows, memory, memory, rows, (width, 2 * width), (width,), (batch,), rows, rows]
    if (shapes := [tuple(tensor.shape) for tensor in tensors]) != [tuple(s) for s in wanted]:
        raise ValueError(f"the shapes {shapes[:-2]} do not fit each other")
    if width % HEAD_WIDTH or width > HEAD_WIDTH * MAX_HEADS:
        raise ValueError(f"the width is {width}; it must be 1 to {MAX_HEADS} times {HEAD_WIDTH}")
    kinds = {(tensor.dtype, tensor.device) for tensor in tensors if tensor is not lengths}
    if len(kinds) > 1 or query.dtype not in TYPES or lengths.device != query.device:
        raise ValueError("the inputs must share one device and one of fp32, fp16 and bf16")
    pointers = tuple(tensor.data_ptr() for tensor in tensors)
    return Problem(pointers, (batch, queries, keys, width, TYPES[query.dtype]))


@torch.library.custom_op("affetto::gated_cross_attention", mutates_args=(), device_types="cuda")
def gated_cross_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    other: Tensor,
    gate_weight: Tensor,
    gate_bias: Tensor,
    key_lengths: Tensor,
) -> Tensor:
    given = (x.contiguous() for x in (query, key, value, other, gate_weight, gate_bias))
    inputs = [x.clone() if x.data_ptr() % ALIGNMENT else x for x in given]
    lengths = key_lengths.int().contiguous()
    out, attended = torch.empty_like(inputs[0]), torch.empty_like(inputs[0])
    with torch.cuda.device(query.device):
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        problem = describe(*inputs, lengths, out, attended)
        launch = library(current_architecture()).affetto_gated_attention
        if status := launch(ctypes.byref(problem), stream):
            raise RuntimeError(f"the kernel's launch failed with CUDA error {status}")
    return out


@gated_cross_attention.register_fake
def _(query: Tensor, *others: Tensor) -> Tensor:
    return query.new_empty(query.shape)
