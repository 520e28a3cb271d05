"""One stage's graph in ONNX Runtime, on the CPU."""

import ctypes
import json
import operator
import os
import threading
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime

from affetto_server.common.run_folder import GRAPH_CLOCK, run_folder, shared_doubles
from affetto_spec.arrays import Arrays
from affetto_spec.stages import LARGEST_SHAPES

_CLOCK_LOCK = threading.Lock()


@cache
def _graph_cpu_s() -> Any:
    return shared_doubles(run_folder(), f"{os.getpid()}{GRAPH_CLOCK}", 1)[1]


class Graph:
    """Several threads may run it at once."""

    def __init__(self, folder: Path, parameters: Mapping[str, str]) -> None:
        """`folder` is the model's version, and `parameters` are those of its config."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(parameters.get("intra_op_thread_count", 0))
        options.enable_mem_pattern = parameters.get("enable_mem_pattern", "1") == "1"
        # Spinning threads would starve the other processes.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx", options, providers=["CPUExecutionProvider"]
        )
        # Loading leaves freed copies of the weights on the heap, which glibc would keep.
        ctypes.CDLL(None).malloc_trim(0)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.largest: dict[str, list[int]] = json.loads(metadata[LARGEST_SHAPES])
        """The largest shape of each input, states too."""
        self._cpu_s = _graph_cpu_s()
        self._clock = time.thread_time if options.intra_op_num_threads == 1 else time.process_time

    def run(self, feed: Arrays, outputs: Sequence[str]) -> Arrays:
        for name, largest in self.largest.items():
            if any(map(operator.gt, feed[name].shape, largest)):
                raise ValueError(f"{name} has shape {feed[name].shape}; the limit is {largest}")
        started_s = self._clock()
        made = self._session.run(outputs, feed)
        with _CLOCK_LOCK:
            self._cpu_s[0] += self._clock() - started_s
        return dict(zip(outputs, made, strict=True))
