"""A repository's inner models, run in this process as their configs describe them."""

import runpy
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from affetto_server.runtime.graph import Graph
from affetto_spec.arrays import Arrays
from affetto_spec.stages import SequenceFlags

VERSION = "1"
Model = Callable[[Arrays, Sequence[str], SequenceFlags | None], Arrays]


class LocalModels:
    """This is a runner's `Call`, with no Triton. Each model loads when it is first needed."""

    def __init__(self, repository: Path) -> None:
        self._repository, self._loading = repository, threading.RLock()
        self._models: dict[str, Model] = {}

    def __call__(
        self,
        model: str,
        inputs: Arrays,
        outputs: Sequence[str],
        sequence: SequenceFlags | None = None,
    ) -> Arrays:
        return (self._models.get(model) or self.load(model))(inputs, outputs, sequence)

    def load(self, name: str) -> Model:
        """Load a model now, and an ensemble's steps with it."""
        with self._loading:
            if name not in self._models:
                self._models[name] = self._read(self._repository / name)
            return self._models[name]

    def _read(self, folder: Path) -> Model:
        text = (folder / "config.pbtxt").read_text()
        config = text_format.Parse(text, model_config_pb2.ModelConfig())
        if steps := config.ensemble_scheduling.step:
            for step in steps:
                self.load(step.model_name)
            wiring = [(s.model_name, dict(s.input_map), dict(s.output_map)) for s in steps]
            return partial(self._ensemble, wiring)
        if config.backend != "python":
            return _Stage(folder / VERSION, config)
        step = runpy.run_path(str(folder / VERSION / "model.py"))["TritonPythonModel"]()
        step.initialize({"model_repository": str(folder), "model_version": VERSION})
        return lambda inputs, *_: step.run(inputs)

    def _ensemble(
        self,
        wiring: list[tuple[str, dict[str, str], dict[str, str]]],
        inputs: Arrays,
        outputs: Sequence[str],
        sequence: SequenceFlags | None,
    ) -> Arrays:
        """The steps run in the order in which the config lists them."""
        tensors = dict(inputs)
        for model, takes, gives in wiring:
            feed = {port: tensors[name] for port, name in takes.items() if name in tensors}
            made = self(model, feed, list(gives), sequence)
            tensors.update((name, made[port]) for port, name in gives.items())
        return {name: tensors[name] for name in outputs}


class _Stage:
    """A graph, with the state of each sequence from its start to its end."""

    def __init__(self, folder: Path, config: Any) -> None:
        self._graph = Graph(folder, {k: v.string_value for k, v in config.parameters.items()})
        states = config.sequence_batching.state
        self._input_of = {state.output_name: state.input_name for state in states}
        self._zeros = {s.input_name: np.zeros((1, *s.dims), np.float32) for s in states}
        self._held: dict[int, Arrays] = {}

    def __call__(
        self, inputs: Arrays, outputs: Sequence[str], sequence: SequenceFlags | None
    ) -> Arrays:
        if not (sequence and self._zeros):
            return self._graph.run(inputs, outputs)
        state = self._zeros if sequence.start else self._held[sequence.id]
        if sequence.end:
            self._held.pop(sequence.id, None)
        made = self._graph.run(inputs | state, [*outputs, *self._input_of])
        state = {name: made.pop(output) for output, name in self._input_of.items()}
        if not sequence.end:
            self._held[sequence.id] = state
        return made
