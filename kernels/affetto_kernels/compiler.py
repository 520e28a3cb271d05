"""Compiling the kernel, alone or inside its TensorRT plugin, with nvcc."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from affetto_spec.errors import AffettoError

SOURCES = Path(__file__).parent / "csrc"
KERNEL, PLUGIN = SOURCES / "gated_attention.cu", SOURCES / "plugin.cpp"
ARCHITECTURES = (80, 86, 89, 90)


def compile_library(library: Path, extra: Sequence[str | Path] = ()) -> str:
    """Returns the assembler's report of registers and spills. Later GPUs compile the PTX."""
    if not (nvcc := shutil.which("nvcc")):
        raise AffettoError("building the CUDA kernel needs nvcc on the PATH")
    targets = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in ARCHITECTURES]
    targets.append(f"-gencode=arch=compute_{ARCHITECTURES[-1]},code=compute_{ARCHITECTURES[-1]}")
    options = (
        "-std=c++17",
        "-O3",
        "--use_fast_math",
        "-lineinfo",
        "--shared",
        "-Xcompiler=-fPIC",
        "-Xptxas=-v",
    )
    command = [nvcc, *options, *targets, f"-I{SOURCES}", KERNEL, *extra, "-o", library]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise AffettoError(f"nvcc cannot build {library.name}: {' '.join(errors[:3])}")
    return done.stderr


def compile_plugin(library: Path, tensorrt_headers: Path, tensorrt_library: Path) -> None:
    """Linked to TensorRT, since Triton shows a plugin none of the symbols that it has loaded."""
    folder = tensorrt_library.parent
    linking = f"-L{folder}", f"-l:{tensorrt_library.name}", f"-Xlinker=-rpath={folder}"
    compile_library(library, [PLUGIN, "-isystem", tensorrt_headers, *linking])
    open_as_triton_does(library)


def open_as_triton_does(library: Path) -> None:
    """Open it in a fresh process. Triton itself would only log the failure, and then load no
    engine.
    """
    code = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_NOW | os.RTLD_LOCAL)"
    command = [sys.executable, "-c", code, str(library.resolve())]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise AffettoError(f"Triton could not open the plugin: {cause}")
