"""The inputs of DiEmo-TTS's ensembles."""

from functools import partial

import numpy as np

from affetto_server.pipelines.mel_tts import MelSteps
from affetto_server.recordings import read_reference
from affetto_server.speech import Speaker
from affetto_server.text import Segment
from affetto_server.windows import Window
from affetto_spec.arrays import Arrays, Samples, excerpt, mask
from affetto_spec.diemo_tts import REFERENCE_BUCKETS
from affetto_spec.limits import bucket
from affetto_spec.mel import HOP_SAMPLES, log_mel


class DiemoSteps(MelSteps):
    honoured = (*MelSteps.honoured, "EMOTION", "REFERENCE")
    _heard: Arrays | None = None

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        return super().conditioning(segment, index, tokens) | self._emotion(segment)

    def vocoder_inputs(self, segment: Segment, frames: Samples, window: Window) -> Arrays:
        return super().vocoder_inputs(segment, frames, window) | self._emotion(segment)

    def _emotion(self, segment: Segment) -> Arrays:
        if self.request.reference is not None:
            self._heard = self._hear(self.request.reference) if self._heard is None else self._heard
            if segment.words[0].style.emotion is None:
                return self._heard
        vector = self.manifest.emotion_vectors[self.emotion_index(segment)]
        return {"EMOTION": np.array(vector, np.float32)}

    def _hear(self, reference: bytes) -> Arrays:
        mel = log_mel(read_reference(reference)[: REFERENCE_BUCKETS[-1] * HOP_SAMPLES])
        frames = bucket(len(mel), REFERENCE_BUCKETS)
        inputs = {"MEL": excerpt(mel, 0, frames), "MEL_MASK": mask(len(mel), 0, frames)}
        return self.run("reference", inputs, "EMOTION")


PRODUCER = partial(Speaker, DiemoSteps)
