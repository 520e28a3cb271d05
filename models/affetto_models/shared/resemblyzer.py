"""Resemblyzer's speaker embedding, from its published weights."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from affetto_models.published import resemblyzer_tensors
from affetto_spec.shared.speaker import BANDS, WIDTH


class Resemblyzer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(BANDS, WIDTH, 3, batch_first=True)
        self.linear = nn.Linear(WIDTH, WIDTH)
        state = resemblyzer_tensors()
        self.load_state_dict({name: torch.tensor(state[name]) for name in self.state_dict()})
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
