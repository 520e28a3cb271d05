"""EmoQ-TTS takes an emotion's number, and an intensity for each token."""

import numpy as np

from affetto_server.pipelines.shared.mel_tts import MelSynthesiser
from affetto_server.pipelines.shared.speech import Utterance
from affetto_spec.arrays import Arrays
from affetto_spec.pipelines.emoq_tts import PREDICTED


class EmoqTts(MelSynthesiser):
    def sentence_inputs(self, utterance: Utterance) -> Arrays:
        given = utterance.request.intensity or [PREDICTED]
        intensities = [
            given[min(w.word, len(given) - 1)] if w.style.intensity is None else w.style.intensity
            for w in utterance.segment.words
        ]
        return super().sentence_inputs(utterance) | {
            "EMOTION": np.array([self.emotion_index(utterance)], np.int32),
            "INTENSITY": utterance.by_token(intensities),
        }


RUNNER = EmoqTts
