"""A Triton backend named `onnxruntime`, for the server in NVIDIA's wheel, which has none.

It serves the same configs as the native backend, on the CPU.
"""

import ctypes
import json
import os
from pathlib import Path

import numpy as np
import onnxruntime

from affetto_server import triton
from affetto_server.implicit_state import ImplicitState
from affetto_spec.arrays import Arrays
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.stages import LARGEST_SHAPES

# A window is too little work to share among more threads than this.
MAX_DEFAULT_THREADS = 4


class OnnxBackend:
    def initialize(self, args: triton.Arguments) -> None:
        config = json.loads(args["model_config"])
        parameters = {key: value["string_value"] for key, value in config["parameters"].items()}
        options = onnxruntime.SessionOptions()
        instances = sum(group["count"] for group in config["instance_group"])
        share = min(max(len(os.sched_getaffinity(0)) // instances, 1), MAX_DEFAULT_THREADS)
        options.intra_op_num_threads = int(parameters.get("intra_op_thread_count", 0)) or share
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
        self._state = ImplicitState(config) if "sequence_batching" in config else None
        self._outputs += self._state.input_of if self._state else ()
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._largest: dict[str, list[int]] = json.loads(metadata[LARGEST_SHAPES])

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
        turns = [triton.turn_of(request) for request in requests]
        rows = self._run([x | state.recall(turn) for x, turn in zip(batch, turns, strict=True)])
        for turn, outputs in zip(turns, rows, strict=True):
            state.keep(turn, outputs)
        return rows

    def _run(self, batch: list[Arrays]) -> list[Arrays]:
        """The dynamic batcher only groups requests of equal shapes, so rows simply stack."""
        feed = {name: np.concatenate([inputs[name] for inputs in batch]) for name in self._largest}
        for name, largest in self._largest.items():
            if np.greater(feed[name].shape, largest).any():
                raise ValueError(f"{name} has shape {feed[name].shape}; the limit is {largest}")
        ends = np.cumsum([len(next(iter(inputs.values()))) for inputs in batch])[:-1]
        columns = [np.split(output, ends) for output in self._session.run(self._outputs, feed)]
        return [dict(zip(self._outputs, row, strict=True)) for row in zip(*columns, strict=True)]
