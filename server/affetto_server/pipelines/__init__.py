"""What differs between pipelines: the tensors that their two ensembles are sent."""

import importlib
from typing import ClassVar, Protocol

from affetto_server.arrays import Arrays, Samples
from affetto_server.request import SpeechRequest
from affetto_server.text import Segment
from affetto_spec.pipelines import Manifest


class Pipeline(Protocol):
    """Arrays here have no batch axis."""

    honoured: ClassVar[tuple[str, ...]]

    def acoustic_inputs(self, request: SpeechRequest, segment: Segment, index: int) -> Arrays: ...

    def vocoder_inputs(
        self, request: SpeechRequest, index: int, frames: Samples, start: int, stop: int
    ) -> Arrays: ...


def pipeline_for(manifest: Manifest) -> Pipeline:
    module = importlib.import_module(f"{__name__}.{manifest.pipeline}")
    pipeline: Pipeline = module.Steps(manifest)
    return pipeline
