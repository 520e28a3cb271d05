"""Making the `tritonserver` of NVIDIA's wheel run in this Python environment."""

import importlib.metadata
import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from affetto_spec.errors import AffettoError

PYTHONS = ("3.11", "3.12")
ONNX_BACKEND = "from affetto_server.onnx_backend import OnnxBackend as TritonPythonModel\n"


@dataclass(frozen=True)
class Installation:
    site: Path

    @classmethod
    def find(cls) -> "Installation":
        if (python := sysconfig.get_python_version()) not in PYTHONS:
            raise AffettoError(f"the server needs Python {' or '.join(PYTHONS)}, not {python}")
        if not (numpy := importlib.metadata.version("numpy")).startswith("1."):
            raise AffettoError(
                f"the server needs numpy below 2, not {numpy}, under which Triton silently "
                "corrupts tensors; run: pip install 'numpy<2'"
            )
        return cls(Path(str(importlib.metadata.distribution("nvidia-pytriton").locate_file(""))))

    @property
    def binary(self) -> Path:
        return self.site / "pytriton/tritonserver/bin/tritonserver"

    def lay_out_backends(self, folder: Path) -> None:
        """Copies, because Triton cannot find Python-based backends through symbolic links."""
        root = self.binary.parents[1]
        shutil.copytree(root / "backends/python", folder / "python")
        stubs = root / "python_backend_stubs" / sysconfig.get_python_version()
        shutil.copy(stubs / "triton_python_backend_stub", folder / "python")
        (folder / "onnxruntime").mkdir()
        (folder / "onnxruntime/model.py").write_text(ONNX_BACKEND)

    def environment(self) -> dict[str, str]:
        def first(variable: str, *paths: object) -> str:
            return os.pathsep.join(map(str, filter(None, [*paths, os.environ.get(variable)])))

        libraries = self.site / "nvidia_pytriton.libs", sysconfig.get_config_var("LIBDIR")
        return os.environ | {
            # The stubs adopt the environment of the first python3 on the path.
            "PATH": first("PATH", Path(sys.executable).parent),
            "LD_LIBRARY_PATH": first("LD_LIBRARY_PATH", *libraries),
            "PYTHONDONTWRITEBYTECODE": "1",
            # No Python step multiplies matrices, and every thread has buffers and a heap.
            "OPENBLAS_NUM_THREADS": "1",
            "MALLOC_ARENA_MAX": "2",
        }
