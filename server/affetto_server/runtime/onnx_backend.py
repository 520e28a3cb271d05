"""A Triton backend named `onnxruntime`, for the server in NVIDIA's wheel, which has none.

It serves the same configs as the native backend, on the CPU.
"""

import ctypes
import json
import operator
import os
import time
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from affetto_server.common.run_folder import GRAPH_CLOCK, run_folder, shared_doubles
from affetto_server.runtime import triton
from affetto_server.runtime.implicit_state import ImplicitState
from affetto_spec.arrays import Arrays
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.stages import LARGEST_SHAPES


class OnnxBackend:
    def initialize(self, args: triton.Arguments) -> None:
        config, parameters = json.loads(args["model_config"]), triton.parameters_of(args)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(parameters.get("intra_op_thread_count", 0))
        options.enable_mem_pattern = parameters.get("enable_mem_pattern", "1") == "1"
        # Each stage is a process of its own, and spinning threads would starve the others.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        folder = Path(args["model_repository"], args["model_version"])
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx", options, providers=["CPUExecutionProvider"]
        )
        # Loading leaves freed copies of the weights on the heap, which glibc would keep.
        ctypes.CDLL(None).malloc_trim(0)
        self._outputs = [output["name"] for output in config["output"]]
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._largest: dict[str, list[int]] = json.loads(metadata[LARGEST_SHAPES])
        stateful = "sequence_batching" in config
        self._state = ImplicitState(config, self._largest) if stateful else None
        self._outputs += self._state.input_of if self._state else ()
        _, self._graph_cpu_s = shared_doubles(run_folder(), f"{os.getpid()}{GRAPH_CLOCK}", 1)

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
        feed = {name: _stacked([inputs[name] for inputs in batch]) for name in self._largest}
        for name, largest in self._largest.items():
            if any(map(operator.gt, feed[name].shape, largest)):
                raise ValueError(f"{name} has shape {feed[name].shape}; the limit is {largest}")
        started_s = time.process_time()
        outputs = dict(zip(self._outputs, self._session.run(self._outputs, feed), strict=True))
        self._graph_cpu_s[0] += time.process_time() - started_s
        edges = accumulate((len(next(iter(inputs.values()))) for inputs in batch), initial=0)
        return [{name: x[a:b] for name, x in outputs.items()} for a, b in pairwise(edges)]


def _stacked(rows: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(rows) if len(rows) > 1 else rows[0]
