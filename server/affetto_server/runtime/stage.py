"""A graph stage as its config describes it, with the implicit state of each sequence."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from affetto_server.common.configs import Config, parameters_of
from affetto_server.common.metrics import metric
from affetto_server.runtime.graph import Graph
from affetto_spec.arrays import Arrays
from affetto_spec.stages import SequenceFlags

Row = tuple[Arrays, SequenceFlags | None]


class Stage:
    """Several threads may run it at once, each for its own sequences."""

    def __init__(self, folder: Path, config: Config) -> None:
        """The graph's inputs that no request sends are state."""
        self._graph = Graph(folder, parameters_of(config))
        self._outputs = [output.name for output in config.output]
        shapes = self._graph.largest
        states = sorted(shapes.keys() - {tensor.name for tensor in config.input})
        self._input_of = {name.removesuffix("_IN") + "_OUT": name for name in states}
        self._zeros = {name: np.zeros((1, *shapes[name][1:]), np.float32) for name in states}
        self._slots: int = config.sequence_batching.oldest.max_candidate_sequences
        self._held: dict[int, Arrays] = {}
        self._gauge = metric("sequence_states", model=config.name) if states else None

    def run(self, rows: Sequence[Row]) -> list[Arrays]:
        """Return each row's outputs. The rows of one batch have equal shapes."""
        feeds = [inputs | self._recall(sequence) for inputs, sequence in rows]
        outputs = [*self._outputs, *self._input_of]
        if len(feeds) == 1:
            made = [self._graph.run(feeds[0], outputs)]
        else:
            stacked = {name: np.concatenate([feed[name] for feed in feeds]) for name in feeds[0]}
            whole = self._graph.run(stacked, outputs)
            edges = accumulate((len(next(iter(feed.values()))) for feed in feeds), initial=0)
            # Each is copied, or one row's state would hold on to its whole batch.
            made = [{name: x[a:b].copy() for name, x in whole.items()} for a, b in pairwise(edges)]
        for (_, sequence), own in zip(rows, made, strict=True):
            self._keep(sequence, own)
        return made

    def _recall(self, sequence: SequenceFlags | None) -> Arrays:
        return self._held[sequence.id] if sequence and not sequence.start else self._zeros

    def _keep(self, sequence: SequenceFlags | None, outputs: Arrays) -> None:
        """Take the states out of `outputs`."""
        state = {name: outputs.pop(output) for output, name in self._input_of.items()}
        if not (sequence and self._gauge):
            return
        self._held.pop(sequence.id, None)
        if not sequence.end:
            self._held[sequence.id] = state
        # No more sequences run than there are slots, so the oldest must have been abandoned.
        if len(self._held) > self._slots:
            self._held.pop(next(iter(self._held.copy())), None)
        if sequence.start or sequence.end:
            self._gauge.set(len(self._held))
