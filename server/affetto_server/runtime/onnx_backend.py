"""A Triton backend named `onnxruntime`, for the server in NVIDIA's wheel, which has none.

It serves the same configs as the native backend, on the CPU.
"""

import json
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affetto_server.runtime import triton
from affetto_server.runtime.graph import Graph
from affetto_server.runtime.implicit_state import ImplicitState
from affetto_spec.arrays import Arrays
from affetto_spec.errors import InvalidArgumentError


class OnnxBackend:
    def initialize(self, args: triton.Arguments) -> None:
        config = json.loads(args["model_config"])
        folder = Path(args["model_repository"], args["model_version"])
        self._graph = Graph(folder, triton.parameters_of(args))
        self._outputs = [output["name"] for output in config["output"]]
        stateful = "sequence_batching" in config
        self._state = ImplicitState(config, self._graph.largest) if stateful else None
        self._outputs += self._state.input_of if self._state else ()

    def execute(self, requests: list[triton.Request]) -> list[triton.Response]:
        try:
            return [triton.success(outputs) for outputs in self._step(requests)]
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            if len(requests) == 1:
                return [triton.failure(InvalidArgumentError.status, str(error))]
        # One request's bad tensor must not fail its neighbours.
        return [response for request in requests for response in self.execute([request])]

    def _step(self, requests: list[triton.Request]) -> list[Arrays]:
        batch = [triton.inputs_of(request) for request in requests]
        if not (state := self._state):
            return self._run(batch)
        sequences = [triton.sequence_of(request) for request in requests]
        rows = self._run([x | state.recall(s) for x, s in zip(batch, sequences, strict=True)])
        for sequence, outputs in zip(sequences, rows, strict=True):
            state.keep(sequence, outputs)
        return rows

    def _run(self, batch: list[Arrays]) -> list[Arrays]:
        """The dynamic batcher only groups requests of equal shapes, so rows simply stack."""
        feed = {name: _stacked([inputs[name] for inputs in batch]) for name in self._graph.largest}
        outputs = self._graph.run(feed, self._outputs)
        edges = accumulate((len(next(iter(inputs.values()))) for inputs in batch), initial=0)
        return [{name: x[a:b] for name, x in outputs.items()} for a, b in pairwise(edges)]


def _stacked(rows: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(rows) if len(rows) > 1 else rows[0]
