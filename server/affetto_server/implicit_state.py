"""Triton's implicit state for our ONNX backend: the Python backend declares it, but keeps none."""

import time
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from affetto_server.pipelines import Turn
from affetto_spec.arrays import Arrays


class ImplicitState:
    def __init__(self, config: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]) -> None:
        """`shapes` are those of the graph's inputs. The ones that no request sends are state."""
        from affetto_server.metrics import metric  # Here, to spare the other stages its memory.

        batching = config["sequence_batching"]
        names = sorted(shapes.keys() - {tensor["name"] for tensor in config["input"]})
        self.input_of = {name.removesuffix("_IN") + "_OUT": name for name in names}
        self._zeros = {name: np.zeros((1, *shapes[name][1:]), np.float32) for name in names}
        self._idle_s = int(batching["max_sequence_idle_microseconds"]) / 1e6
        self._held: OrderedDict[int, tuple[float, Arrays]] = OrderedDict()
        self._gauge = metric("sequence_states", model=config["name"])

    def recall(self, turn: Turn) -> Arrays:
        return self._zeros if turn.start else self._held[turn.sequence][1]

    def keep(self, turn: Turn, outputs: Arrays) -> None:
        """Takes the states out of `outputs`."""
        # Copies, or one row would hold on to its whole batch.
        state = {name: outputs.pop(output).copy() for output, name in self.input_of.items()}
        now = time.monotonic()
        self._held.pop(turn.sequence, None)
        if not turn.end:
            self._held[turn.sequence] = now, state
        # Triton does not tell a model of the sequences that time out.
        while self._held and next(iter(self._held.values()))[0] < now - 2 * self._idle_s:
            self._held.popitem(last=False)
        self._gauge.set(len(self._held))
