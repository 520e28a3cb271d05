"""Our ONNX backend keeps Triton's implicit state, which the Python backend only declares."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from affetto_spec.arrays import Arrays
from affetto_spec.stages import SequenceFlags


class ImplicitState:
    def __init__(self, config: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]) -> None:
        """`shapes` are those of the graph's inputs. The ones that no request sends are state."""
        from affetto_server.common.metrics import metric  # The other stages are spared its memory.

        names = sorted(shapes.keys() - {tensor["name"] for tensor in config["input"]})
        self.input_of = {name.removesuffix("_IN") + "_OUT": name for name in names}
        self._zeros = {name: np.zeros((1, *shapes[name][1:]), np.float32) for name in names}
        self._slots = int(config["sequence_batching"]["oldest"]["max_candidate_sequences"])
        self._held: OrderedDict[int, Arrays] = OrderedDict()
        self._gauge = metric("sequence_states", model=config["name"])

    def recall(self, sequence: SequenceFlags) -> Arrays:
        return self._zeros if sequence.start else self._held[sequence.id]

    def keep(self, sequence: SequenceFlags, outputs: Arrays) -> None:
        """Take the states out of `outputs`."""
        # Each is copied, or one row would hold on to its whole batch.
        state = {name: outputs.pop(output).copy() for output, name in self.input_of.items()}
        self._held.pop(sequence.id, None)
        if not sequence.end:
            self._held[sequence.id] = state
        # Triton runs no more sequences than it has slots, so the oldest must have been abandoned.
        if len(self._held) > self._slots:
            self._held.popitem(last=False)
        self._gauge.set(len(self._held))
