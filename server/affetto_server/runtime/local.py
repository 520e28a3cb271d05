"""A repository's inner models, run in this process as their configs describe them.

`python -m affetto_server.runtime.local REPOSITORY MODEL...` fails if any of them cannot load.
"""

import runpy
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from affetto_server.common.configs import read_config
from affetto_server.runtime.stage import Stage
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
        config = read_config(folder)
        if steps := config.ensemble_scheduling.step:
            for step in steps:
                self.load(step.model_name)
            wiring = [(s.model_name, dict(s.input_map), dict(s.output_map)) for s in steps]
            return partial(self._ensemble, wiring)
        if config.backend != "python":
            stage = Stage(folder / VERSION, config)
            return lambda inputs, _, sequence: stage.run([(inputs, sequence)])[0]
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


if __name__ == "__main__":
    for model_name in sys.argv[2:]:
        LocalModels(Path(sys.argv[1])).load(model_name)
