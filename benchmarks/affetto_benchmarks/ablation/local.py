"""The server's own runners over PyTorch stages, in one process, where any part can be patched."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from affetto_client import Audio
from affetto_export.contents import described
from affetto_export.pipelines import diff_emotion_vc, dualvc, hifigan
from affetto_frontend.isolation import Workers
from affetto_models.catalogue import bundled, read_header
from affetto_server.pipelines.diff_emotion_vc import DiffEmotionVc
from affetto_server.pipelines.dualvc import DualVc
from affetto_server.pipelines.shared.runner import Request, Runner
from affetto_spec.arrays import Arrays
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.stages import SequenceFlags

FEATURES = "diff_emotion_vc_features"
SECOND_STEPS = {
    "diff_emotion_vc_reference": "diff_emotion_vc_emotion",
    "diff_emotion_vc_acoustic": "diff_emotion_vc_decoder",
}
"""Each of these ensembles runs FEATURES, and then this stage."""


class Converters:
    def __init__(self, workers: Workers, checkpoints: Sequence[Path] = ()) -> None:
        weights = {name: bundled(name) for name in ("hifigan", "diff_emotion_vc", "dualvc")}
        weights |= {read_header(path).model: path for path in checkpoints}
        vocoder = hifigan.load(weights["hifigan"])
        emotion = diff_emotion_vc.load(weights["diff_emotion_vc"])
        voice = dualvc.load(weights["dualvc"], weights["hifigan"])
        self._graphs = {g.stage.name: g for x in (vocoder, emotion, voice) for g in x.graphs}
        self._states: dict[int, list[Tensor]] = {}
        self._features: dict[bytes, Arrays] = {}
        manifest = described(emotion.manifest, weights["diff_emotion_vc"])
        manifest = replace(manifest, hop_samples=vocoder.manifest.hop_samples)
        self._emotion = DiffEmotionVc(manifest, self._call, workers, Path())
        manifest = described(voice.manifest, weights["dualvc"])
        self._voice = DualVc(manifest, self._call, workers, Path())
        self.voices = list(manifest.voices)

    def to_emotion(self, source: bytes, reference: bytes, seed: int) -> Audio:
        return _run(self._emotion, SOURCE=source, REFERENCE=reference, SEED=seed)

    def to_voice_live(self, source: Audio, voice: str) -> Audio:
        stream = self._voice.open_stream({"VOICE": np.array([voice.encode()], object)})
        return Audio(stream.push(source.samples, last=True), SAMPLE_RATE)

    def _call(
        self,
        model: str,
        inputs: Arrays,
        outputs: Sequence[str],
        sequence: SequenceFlags | None = None,
    ) -> Arrays:
        if model in SECOND_STEPS:
            if (key := inputs["PCM"].tobytes()) not in self._features:
                self._features[key] = self._call(FEATURES, inputs, ["CONTENT", "HEARD"])
            return self._call(SECOND_STEPS[model], inputs | self._features[key], outputs)
        stage, module = self._graphs[model].stage, self._graphs[model].module.eval()
        states = [torch.zeros(port.shape(1, 1)) for port in stage.states]
        if sequence:
            states = self._states.pop(sequence.id, states)
        with torch.no_grad():
            made = module(*(torch.tensor(inputs[port.name]) for port in stage.inputs), *states)
        if sequence and not sequence.end:
            self._states[sequence.id] = made[len(stage.outputs) :]
        named = {port.name: x.numpy() for port, x in zip(stage.outputs, made, strict=False)}
        return {name: named[name] for name in outputs}


def _run(runner: Runner, **inputs: bytes | int) -> Audio:
    arrays = {name: np.array([value], object) for name, value in inputs.items()}
    chunks = runner.run(Request(arrays, expect_work=lambda _: None))
    return Audio(np.concatenate([chunk.samples for chunk in chunks]), SAMPLE_RATE)
