"""DiEmo-TTS takes an emotion's embedding, from a reference or from a name."""

import hashlib
from functools import cached_property

import numpy as np

from affetto_frontend.audio.recordings import MARGIN_FRAMES, read_reference, speech_in
from affetto_server.pipelines.shared.mel_tts import MelSynthesiser
from affetto_server.pipelines.shared.speech import Utterance
from affetto_spec.arrays import Arrays, excerpt, mask
from affetto_spec.limits import bucket
from affetto_spec.pipelines.diemo_tts import REFERENCE_BUCKETS
from affetto_spec.shared.mel import HOP_SAMPLES, log_mel
from affetto_spec.shared.whisper import whisper_mel
from affetto_spec.shared.windows import Window

REMEMBERED_REFERENCES = 256


class DiemoTts(MelSynthesiser):
    @cached_property
    def _heard(self) -> dict[bytes, Arrays]:
        return {}

    def encode_reference(self, data: bytes) -> Arrays:
        """Callers send one reference with sentence after sentence, so its embedding is kept."""
        if not (emotion := self._heard.get(key := hashlib.sha256(data).digest())):
            if len(self._heard) >= REMEMBERED_REFERENCES:
                self._heard.clear()
            emotion = self._heard[key] = self._listen(data)
        return emotion

    def _listen(self, data: bytes) -> Arrays:
        analyse = whisper_mel if self.manifest.geometry["whisper_layers"] else log_mel
        # A file that was cut close to its speech gets the margins that any other has.
        padded = np.pad(read_reference(self.workers, data), MARGIN_FRAMES * HOP_SAMPLES)
        samples = speech_in(padded, "REFERENCE")[: REFERENCE_BUCKETS[-1] * HOP_SAMPLES]
        mel = analyse(samples)[: REFERENCE_BUCKETS[-1]]
        frames = bucket(len(mel), REFERENCE_BUCKETS)
        inputs = {"MEL": excerpt(mel, 0, frames), "MEL_MASK": mask(len(mel), 0, frames)}
        return self.infer("diemo_tts_reference", inputs, "EMOTION")

    def sentence_inputs(self, utterance: Utterance) -> Arrays:
        return super().sentence_inputs(utterance) | self._emotion(utterance)

    def window_inputs(self, utterance: Utterance, frames: Arrays, window: Window) -> Arrays:
        return super().window_inputs(utterance, frames, window) | self._emotion(utterance)

    def _emotion(self, utterance: Utterance) -> Arrays:
        if utterance.reference and utterance.segment.style.emotion is None:
            return utterance.reference
        vectors = np.array(self.manifest.emotion_vectors, np.float32)
        parts = (vectors[row] * share for row, share in self.emotions(utterance))
        return {"EMOTION": sum(parts, np.zeros_like(vectors[0]))}


RUNNER = DiemoTts
