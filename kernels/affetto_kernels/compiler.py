"""Compiling the kernel, alone or inside its TensorRT plugin, with nvcc."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from affetto_spec.errors import AffettoError

SOURCES = Path(__file__).parent / "csrc"
KERNEL, PLUGIN = SOURCES / "gated_attention.cu", SOURCES / "plugin.cpp"
OLDEST_ARCHITECTURE = 80
"""Ampere's. Older cards lack the kernel's tensor-core and copy instructions."""
OPTIONS = "-std=c++17", "-O3", "--use_fast_math", "-lineinfo", "--shared", "-Xcompiler=-fPIC"


def source_digest() -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(SOURCES.iterdir())))).hexdigest()


def obstacle(architecture: int) -> str | None:
    """Say why the kernel cannot be compiled here for a GPU, such as 90 for an H100."""
    if architecture < OLDEST_ARCHITECTURE:
        return (
            f"the GPU is sm_{architecture}, and the kernel needs sm_{OLDEST_ARCHITECTURE} or later"
        )
    if not shutil.which("nvcc"):
        return "nvcc is not on the PATH"
    if f"sm_{architecture}" not in subprocess.getoutput("nvcc --list-gpu-code").split():
        return f"this nvcc is too old for the GPU, which is sm_{architecture}"
    return None


def compile_library(
    library: Path, architecture: int, arguments: Sequence[str | Path] = (KERNEL,)
) -> str:
    """Return the assembler's report of registers and spills.

    The library holds machine code and no PTX, which a driver older than nvcc would refuse.
    """
    if reason := obstacle(architecture):
        raise AffettoError(f"cannot build the CUDA kernel: {reason}")
    target = f"-gencode=arch=compute_{architecture},code=sm_{architecture}"
    command = ["nvcc", *OPTIONS, "-Xptxas=-v", target, f"-I{SOURCES}", *arguments, "-o", library]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise AffettoError(f"nvcc cannot build {library.name}: {' '.join(errors[:3])}")
    return done.stderr


def compile_plugin(
    library: Path, architecture: int, tensorrt_headers: Path, tensorrt_library: Path
) -> None:
    """Linked to TensorRT, since Triton shows a plugin none of the symbols that it has loaded."""
    folder = tensorrt_library.parent
    linking = f"-L{folder}", f"-l:{tensorrt_library.name}", f"-Xlinker=-rpath={folder}"
    compile_library(library, architecture, [KERNEL, PLUGIN, "-isystem", tensorrt_headers, *linking])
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
