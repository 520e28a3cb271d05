"""Resemblyzer's speaker embedding, from its published weights.

Only the weights are used: the package needs a C compiler to install, and fails to import.
"""

import subprocess
import sys
import zipfile
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from affetto_models.user_cache import cached_folder
from affetto_spec.errors import AffettoError
from affetto_spec.files import sha256_of
from affetto_spec.shared.speaker import BANDS, WIDTH

REQUIREMENT, WEIGHTS = "resemblyzer==0.1.4", "resemblyzer/pretrained.pt"
SHA256 = "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e"


def _download(folder: Path) -> None:
    options = (
        "--quiet",
        "--disable-pip-version-check",
        "--no-deps",
        "--only-binary=:all:",
        f"--dest={folder}",
    )
    command = sys.executable, "-m", "pip", "download", *options, REQUIREMENT
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise AffettoError(f"pip cannot download {REQUIREMENT}: {done.stderr[-300:]}")
    (wheel,) = folder.glob("*.whl")
    (folder / "weights.pt").write_bytes(zipfile.Path(wheel, WEIGHTS).read_bytes())
    wheel.unlink()
    if sha256_of(folder / "weights.pt") != SHA256:
        raise AffettoError(f"{REQUIREMENT} does not hold the expected weights")


class Resemblyzer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(BANDS, WIDTH, 3, batch_first=True)
        self.linear = nn.Linear(WIDTH, WIDTH)
        path = cached_folder(f"resemblyzer-{SHA256[:20]}", _download) / "weights.pt"
        state = torch.load(path, map_location="cpu")["model_state"]
        self.load_state_dict({name: state[name] for name in self.state_dict()})
        self.requires_grad_(False)

    def forward(self, partials: Tensor) -> Tensor:
        """Turn `(partials, frames, bands)` into a unit vector
        for each.
        """
        last = (
            self._as_onnx_nodes(partials) if torch.compiler.is_exporting() else self._last(partials)
        )
        return normalize(self.linear(last).relu(), dim=1)

    def _last(self, partials: Tensor) -> Tensor:
        hidden: Tensor = self.lstm(partials)[1][0]
        return hidden[-1]

    def _as_onnx_nodes(self, partials: Tensor) -> Tensor:
        """The exporter would unroll every step."""
        x = partials.transpose(0, 1)
        for layer in self.lstm.all_weights:
            w, r, *biases = (
                torch.cat([enter, leave, forget, cell])[None]
                for enter, forget, cell, leave in (parameter.chunk(4) for parameter in layer)
            )
            inputs, shape = (x, w, r, torch.cat(biases, dim=1)), (len(x), 1, x.shape[1], WIDTH)
            x = torch.onnx.ops.symbolic(
                "LSTM", inputs, {"hidden_size": WIDTH}, dtype=x.dtype, shape=shape
            )[:, 0]
        return x[-1]
