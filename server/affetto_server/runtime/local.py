"""A repository's inner models, run in this process as their configs describe them.

`python -m affetto_server.runtime.local REPOSITORY MODEL...` fails if any of them cannot load.
"""

import runpy
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from affetto_server.common.configs import read_config
from affetto_server.runtime.stage import Row, Stage
from affetto_spec.arrays import Arrays
from affetto_spec.stages import SequenceFlags

VERSION = "1"
Model = Callable[[Arrays, Sequence[str], SequenceFlags | None], Arrays]


class _Batcher:
    """Steps of equal length that wait for a turn together share the next one.

    Most of a short step's cost is the same for eight streams as for one.
    """

    def __init__(self, stage: Stage, most: int, turns: AbstractContextManager[None]) -> None:
        self._stage, self._most, self._turns = stage, most, turns
        self._lock = threading.Lock()
        self._open: dict[object, list[tuple[Row, Future[Arrays]]]] = {}

    def __call__(self, inputs: Arrays, _: Sequence[str], sequence: SequenceFlags | None) -> Arrays:
        shapes, own = tuple(x.shape for x in inputs.values()), Future[Arrays]()
        with self._lock:
            batch = self._open.setdefault(shapes, [])
            batch.append(((inputs, sequence), own))
            if len(batch) >= self._most:
                del self._open[shapes]
        if batch[0][1] is own:
            with self._turns:
                with self._lock:
                    if self._open.get(shapes) is batch:
                        del self._open[shapes]
                self._answer(batch)
        return own.result()

    def _answer(self, batch: list[tuple[Row, Future[Arrays]]]) -> None:
        try:
            made = self._stage.run([row for row, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:  # One stream's fault must not end its neighbours.
                for alone in batch:
                    self._answer([alone])
        else:
            for (_, future), outputs in zip(batch, made, strict=True):
                future.set_result(outputs)


class LocalModels:
    """This is a runner's `Call`, with no Triton. Each model loads when it is first needed."""

    def __init__(self, repository: Path, turns: AbstractContextManager[None] | None = None) -> None:
        """Each call waits for one of the `turns`."""
        self._turns = turns or nullcontext()
        self._repository, self._loading = repository, threading.RLock()
        self._models: dict[str, Model] = {}

    def __call__(
        self,
        model: str,
        inputs: Arrays,
        outputs: Sequence[str],
        sequence: SequenceFlags | None = None,
    ) -> Arrays:
        with nullcontext() if sequence else self._turns:  # A sequence's batch takes the turn.
            return self.run(model, inputs, outputs, sequence)

    def run(
        self, model: str, inputs: Arrays, outputs: Sequence[str], sequence: SequenceFlags | None
    ) -> Arrays:
        """Run a model, or a step of an ensemble, within the caller's turn."""
        return (self._models.get(model) or self.load(model))(inputs, outputs, sequence)

    def load(self, name: str) -> Model:
        """Load a model now, and an ensemble's steps with it."""
        with self._loading:
            if name not in self._models:
                self._models[name] = self._read(self._repository / name)
            return self._models[name]

    def _read(self, folder: Path) -> Model:
        config = read_config(folder)
        if steps := config.ensemble_scheduling.step:
            for step in steps:
                self.load(step.model_name)
            wiring = [(s.model_name, dict(s.input_map), dict(s.output_map)) for s in steps]
            return partial(self._ensemble, wiring)
        if config.backend != "python":
            stage = Stage(folder / VERSION, config)
            if config.HasField("sequence_batching"):
                return _Batcher(stage, config.max_batch_size, self._turns)
            return lambda inputs, *_: stage.run([(inputs, None)])[0]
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
            made = self.run(model, feed, list(gives), sequence)
            tensors.update((name, made[port]) for port, name in gives.items())
        return {name: tensors[name] for name in outputs}


if __name__ == "__main__":
    for model_name in sys.argv[2:]:
        LocalModels(Path(sys.argv[1])).load(model_name)
