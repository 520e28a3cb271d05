"""The server's own runners over PyTorch stages, in one process, where any part can be patched."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from affetto_client import Audio
from affetto_export.contents import described
from affetto_export.exportable import Graph
from affetto_export.pipelines import diff_emotion_vc, dualvc, hifigan
from affetto_export.repository import TEMPLATES
from affetto_frontend.isolation import Workers
from affetto_models.catalogue import bundled, read_header
from affetto_server.pipelines.diff_emotion_vc import DiffEmotionVc
from affetto_server.pipelines.dualvc import DualVc
from affetto_server.pipelines.shared.runner import Request, Runner
from affetto_server.runtime.local import LocalModels, Model
from affetto_spec.arrays import Arrays
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.stages import SequenceFlags

FEATURES = "diff_emotion_vc_features"
"""No switch changes this stage, so each recording goes through it once."""


class TorchStages(LocalModels):
    """The checked-in ensembles, with a PyTorch module in place of each graph."""

    def __init__(self, graphs: Iterable[Graph]) -> None:
        super().__init__(TEMPLATES)
        self._graphs = {graph.stage.name: graph for graph in graphs}
        self._states: dict[int, list[Tensor]] = {}
        self._features: dict[bytes, Arrays] = {}

    def load(self, name: str) -> Model:
        if name == FEATURES:
            return self._remembered
        return partial(self._forward, name) if name in self._graphs else super().load(name)

    def _remembered(self, inputs: Arrays, outputs: Sequence[str], _: object) -> Arrays:
        if (key := inputs["PCM"].tobytes()) not in self._features:
            self._features[key] = self._forward(FEATURES, inputs, outputs, None)
        return self._features[key]

    def _forward(
        self, name: str, inputs: Arrays, _: Sequence[str], sequence: SequenceFlags | None
    ) -> Arrays:
        stage, module = self._graphs[name].stage, self._graphs[name].module.eval()
        states = [torch.zeros(port.shape(1, 1)) for port in stage.states]
        if sequence:
            states = self._states.pop(sequence.id, states)
        with torch.no_grad():
            made = module(*(torch.tensor(inputs[port.name]) for port in stage.inputs), *states)
        if sequence and not sequence.end:
            self._states[sequence.id] = made[len(stage.outputs) :]
        return {port.name: x.numpy() for port, x in zip(stage.outputs, made, strict=False)}


class Converters:
    def __init__(self, workers: Workers, checkpoints: Sequence[Path] = ()) -> None:
        weights = {name: bundled(name) for name in ("hifigan", "diff_emotion_vc", "dualvc")}
        weights |= {read_header(path).model: path for path in checkpoints}
        vocoder = hifigan.load(weights["hifigan"])
        emotion = diff_emotion_vc.load(weights["diff_emotion_vc"])
        voice = dualvc.load(weights["dualvc"], weights["hifigan"])
        stages = TorchStages(g for model in (vocoder, emotion, voice) for g in model.graphs)
        manifest = described(emotion.manifest, weights["diff_emotion_vc"])
        manifest = replace(manifest, hop_samples=vocoder.manifest.hop_samples)
        self._emotion = DiffEmotionVc(manifest, stages, workers, Path())
        manifest = described(voice.manifest, weights["dualvc"])
        self._voice = DualVc(manifest, stages, workers, Path())
        self.voices = list(manifest.voices)

    def to_emotion(self, source: bytes, reference: bytes, seed: int) -> Audio:
        return _run(self._emotion, SOURCE=source, REFERENCE=reference, SEED=seed)

    def to_voice_live(self, source: Audio, voice: str) -> Audio:
        stream = self._voice.open_stream({"VOICE": np.array([voice.encode()], object)})
        return Audio(stream.push(source.samples, last=True), SAMPLE_RATE)


def _run(runner: Runner, **inputs: bytes | int) -> Audio:
    arrays = {name: np.array([value], object) for name, value in inputs.items()}
    chunks = runner.run(Request(arrays, expect_work=lambda _: None))
    return Audio(np.concatenate([chunk.samples for chunk in chunks]), SAMPLE_RATE)
