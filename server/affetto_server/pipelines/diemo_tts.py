"""The inputs of DiEmo-TTS's ensembles."""

import numpy as np

from affetto_server.pipelines.mel_tts import MelSteps
from affetto_server.reference import reference_mel
from affetto_server.text import Segment
from affetto_spec.arrays import Arrays, Samples, excerpt, mask
from affetto_spec.diemo_tts import REFERENCE_BUCKETS
from affetto_spec.limits import bucket


class DiemoSteps(MelSteps):
    honoured = (*MelSteps.honoured, "EMOTION", "REFERENCE")
    _emotion: Arrays | None = None

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        return super().conditioning(segment, index, tokens) | self._emotion_input()

    def vocoder_inputs(self, index: int, frames: Samples, start: int, stop: int) -> Arrays:
        return super().vocoder_inputs(index, frames, start, stop) | self._emotion_input()

    def _emotion_input(self) -> Arrays:
        if self._emotion is None:
            self._emotion = {"EMOTION": self._embed()}
        return self._emotion

    def _embed(self) -> Samples:
        if self.request.reference is None:
            return np.array(self.manifest.emotion_vectors[self.emotion_index], np.float32)
        mel = reference_mel(self.request.reference)[: REFERENCE_BUCKETS[-1]]
        frames = bucket(len(mel), REFERENCE_BUCKETS)
        inputs = {"MEL": excerpt(mel, 0, frames), "MEL_MASK": mask(len(mel), 0, frames)}
        return self.run("reference", inputs, "EMOTION")


STEPS = DiemoSteps
