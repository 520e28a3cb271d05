"""Making a `tritonserver` run in this Python environment: the wheel's, or the container's."""

import importlib.metadata
import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from affetto_spec.errors import AffettoError
from affetto_spec.manifest import Deployment
from affetto_spec.privacy import NO_TELEMETRY

PYTHONS = ("3.11", "3.12")
NO_GPU = "--pinned-memory-pool-byte-size=0", "--allow-gpu-metrics=false"
ONNX_BACKEND = "from affetto_server.runtime.onnx_backend import OnnxBackend as TritonPythonModel\n"


def _first(variable: str, *paths: object) -> str:
    return os.pathsep.join(map(str, filter(None, [*paths, os.environ.get(variable)])))


def python_environment() -> dict[str, str]:
    # NVIDIA's image sets a PYTHONPATH, whose packages would come before this environment's.
    dropped = "PYTHONPATH", "AFFETTO_TOKEN"
    inherited = {name: value for name, value in os.environ.items() if name not in dropped}
    return (
        inherited
        | NO_TELEMETRY
        | {
            # The stubs adopt the environment of the first python3 on the path.
            "PATH": _first("PATH", Path(sys.executable).parent),
            "PYTHONDONTWRITEBYTECODE": "1",
            # Python steps multiply only small matrices, and every thread has buffers and a heap.
            "OPENBLAS_NUM_THREADS": "1",
            "MALLOC_ARENA_MAX": "2",
            # Left to itself, glibc hands each request's buffers back, and faults them in again.
            "MALLOC_TOP_PAD_": "2000000",
            "MALLOC_MMAP_THRESHOLD_": "4000000",
            "MALLOC_TRIM_THRESHOLD_": "8000000",
        }
    )


def find_installation(deployment: Deployment) -> "NativeInstallation | WheelInstallation":
    if not (numpy := importlib.metadata.version("numpy")).startswith("1."):
        raise AffettoError(
            f"the server needs numpy below 2, not {numpy}, under which Triton silently "
            "corrupts tensors; run: pip install 'numpy<2'"
        )
    if not deployment.native:
        return WheelInstallation.find()
    if not (binary := shutil.which("tritonserver")):
        raise AffettoError("this --target needs the tritonserver of NVIDIA's container")
    return NativeInstallation(Path(binary), deployment.gpu)


@dataclass(frozen=True)
class NativeInstallation:
    binary: Path
    tensorrt: bool
    environment = staticmethod(python_environment)

    def command(self, run: Path, repository: Path) -> list[str]:
        backends = f"--backend-directory={self.binary.resolve().parents[1] / 'backends'}"
        plugins = (f"--backend-config=tensorrt,plugins={path}" for path in repository.glob("*.so"))
        options = ("--model-config-name=tensorrt", *plugins) if self.tensorrt else NO_GPU
        return [str(self.binary), backends, *options]


@dataclass(frozen=True)
class WheelInstallation:
    site: Path

    @classmethod
    def find(cls) -> "WheelInstallation":
        if (python := sysconfig.get_python_version()) not in PYTHONS:
            raise AffettoError(f"the server needs Python {' or '.join(PYTHONS)}, not {python}")
        return cls(Path(str(importlib.metadata.distribution("nvidia-pytriton").locate_file(""))))

    @property
    def binary(self) -> Path:
        return self.site / "pytriton/tritonserver/bin/tritonserver"

    def command(self, run: Path, repository: Path) -> list[str]:
        self._lay_out_backends(run / "backends")
        return [str(self.binary), f"--backend-directory={run}/backends", *NO_GPU]

    def _lay_out_backends(self, folder: Path) -> None:
        """Copies, because Triton cannot find Python-based backends through symbolic links."""
        root = self.binary.parents[1]
        shutil.copytree(root / "backends/python", folder / "python")
        stubs = root / "python_backend_stubs" / sysconfig.get_python_version()
        shutil.copy(stubs / "triton_python_backend_stub", folder / "python")
        (folder / "onnxruntime").mkdir()
        (folder / "onnxruntime/model.py").write_text(ONNX_BACKEND)

    def environment(self) -> dict[str, str]:
        libraries = self.site / "nvidia_pytriton.libs", sysconfig.get_config_var("LIBDIR")
        return python_environment() | {"LD_LIBRARY_PATH": _first("LD_LIBRARY_PATH", *libraries)}
