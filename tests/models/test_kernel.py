"""The CUDA kernel without a GPU: compiled for each one, and its own source run on the CPU."""

import ctypes
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import onnxruntime
import pytest
import torch
from onnx import parser

from affetto_benchmarks.gpu import tuning
from affetto_benchmarks.gpu.kernel import TOLERANCES, in_float64, problem
from affetto_kernels import compiler, fused, onnx_function, reference

SHIM = Path(__file__).parent / "cpu_cuda"
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on the PATH")
needs_gxx = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not on the PATH")
# Queries, keys, each row's length, and width. On the shim's one multiprocessor, these take every
# shape of block.
SHAPES = [
    (1, 1, [1], 64),
    (2, 17, [16], 384),
    (17, 129, [129, 1], 128),
    (33, 3, [3, 2], 64),
    (70, 90, [81], 128),
    (259, 18, [18, 1, 5], 64),
]


@needs_nvcc
@pytest.mark.parametrize(("architecture", "spilled"), [(80, 0), (89, 0), (90, 0), (120, 8)])
def test_it_compiles_to_machine_code_within_its_registers(tmp_path, architecture, spilled):
    report = compiler.compile_library(tmp_path / "kernel.so", architecture)
    targets = re.findall(r"Compiling entry function .* for 'sm_(\d+)'", report)
    assert set(targets) == {str(architecture)}
    stacks = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes", report)
    assert len(stacks) == len(targets)
    assert max(int(size) for sizes in stacks for size in sizes) <= spilled
    launch = ctypes.CDLL(str(tmp_path / "kernel.so")).affetto_gated_attention
    assert launch(ctypes.byref(fused.Problem(sizes_and_type=(0, 1, 1, 64, 1))), None) == 0
    assert launch(ctypes.byref(fused.Problem(sizes_and_type=(1, 1, 1, 65, 1))), None) == 1


@needs_nvcc
@pytest.mark.skipif(
    "TENSORRT_LIBRARY" not in os.environ, reason="no package has TensorRT's headers"
)
def test_the_plugin_opens_as_triton_opens_it(tmp_path):
    headers, library = (Path(os.environ[f"TENSORRT_{name}"]) for name in ("INCLUDE", "LIBRARY"))
    compiler.compile_plugin(plugin := tmp_path / "plugin.so", 90, headers, library)
    assert library.name in subprocess.check_output(["ldd", plugin], text=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    @cache
    def build(*flags):
        program = tmp_path_factory.mktemp("kernel") / "main"
        options = "-std=c++20", "-O1", "-pthread", *flags
        sources = "-x", "c++", compiler.KERNEL, SHIM / "main.cpp"
        includes = f"-I{SHIM}", f"-I{compiler.SOURCES}"
        subprocess.run(["g++", *options, *includes, *sources, "-o", program], check=True)
        return program

    def run(inputs, *flags, extra_queries=0):
        sizes = list(fused.describe(*inputs, inputs[0], inputs[0]).sizes_and_type)
        sizes[1] += extra_queries
        raw = [x.view(torch.uint8).numpy().tobytes() for x in inputs]
        stdin = b"".join(len(data).to_bytes(4, "little") + data for data in raw)
        # The sanitizers of GCC 12 cannot start under some kernels' address randomisation.
        command = ["setarch", "-R", build(*flags), *map(str, sizes)]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=200)

    return run


@needs_gxx
@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_its_source_matches_the_reference_on_the_cpu(run, sanitizer, shape, dtype):
    inputs = problem(*shape, dtype, "cpu")
    expected = in_float64(inputs)
    for row, length in enumerate(inputs[-1]):
        inputs[1][row, length:] = inputs[2][row, length:] = torch.nan
    done = run(inputs, f"-fsanitize={sanitizer}")
    assert (done.returncode, done.stderr) == (0, b"")
    ours = torch.frombuffer(bytearray(done.stdout), dtype=dtype).view_as(expected)
    assert (ours - expected).abs().max() < TOLERANCES[dtype]


def test_tuning_gives_each_range_of_loads_its_fastest_shapes():
    loads = [1, 4, 16, 64, 256, 1024]
    times = {
        name: [1 if i in own else 2 for i in range(6)]
        for name, own in enumerate([[0, 1], [2], [3, 4], [5]])
    }
    assert tuning.choose(loads, times) == [(0, 0), (9, 1), (33, 2), (513, 3)]


@needs_gxx
def test_the_sanitizers_catch_an_overrun_and_a_missing_barrier(run):
    inputs = problem(3, 3, [3], 128, torch.float16, "cpu")
    overrun = run(inputs, "-fsanitize=address,undefined", extra_queries=1)
    assert b"heap-buffer-overflow" in overrun.stderr
    assert b"data race" in run(inputs, "-fsanitize=thread", "-DWITHOUT_BLOCK_BARRIER").stderr


def test_the_onnx_function_matches_the_reference():
    model = parser.parse_model(
        """<ir_version: 10, opset_import: ["" : 18, "affetto" : 1]>
        main (float[B,Q,W] q, float[B,K,W] k, float[B,K,W] v, float[B,Q,W] o, float[W,X] w,
              float[W] b, int32[B] n) => (float[B,Q,W] out)
        { out = affetto.GatedCrossAttention (q, k, v, o, w, b, n) }"""
    )
    onnx_function.attach(model)
    inputs = problem(17, 129, [129, 1, 40], 192, torch.float32, "cpu")
    feed = {name: x.numpy() for name, x in zip("qkvowbn", inputs, strict=True)}
    (ours,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    torch.testing.assert_close(torch.tensor(ours), reference.gated_cross_attention(*inputs))


def test_the_reference_is_attention_then_the_papers_gate():
    q, k, v, other, weight, bias, lengths = problem(5, 9, [4], 128, torch.float64, "cpu")
    heads = (x.unflatten(2, (2, 64)).transpose(1, 2) for x in (q, k[:, :4], v[:, :4]))
    attended = torch.nn.functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
    g = (torch.cat([attended, other], dim=2) @ weight.T + bias).sigmoid()
    ours = reference.gated_cross_attention(q, k, v, other, weight, bias, lengths)
    torch.testing.assert_close(ours, g * attended + (1 - g) * other)


def test_the_custom_op_refuses_what_the_kernel_would_misread():
    q, k, v, *rest = problem(5, 9, [4], 128, torch.float16, "cpu")
    for inputs, cause in (((q, k, v[:, :8]), "shapes"), ((q, k, v.float()), "fp16")):
        with pytest.raises(ValueError, match=cause):
            fused.describe(*inputs, *rest, q, q)
    on_meta = (x.to("meta") for x in (q, k, v, *rest))
    assert torch.ops.affetto.gated_cross_attention(*on_meta).shape == q.shape
