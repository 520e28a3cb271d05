"""The inputs of EmoQ-TTS's ensembles."""

from functools import partial

import numpy as np

from affetto_server.pipelines.mel_tts import MelSteps
from affetto_server.pipelines.steps import by_token
from affetto_server.reading.script import Spoken
from affetto_server.speech import Speaker
from affetto_server.text import Segment
from affetto_spec.arrays import Arrays
from affetto_spec.emoq_tts import PREDICTED


class EmoqSteps(MelSteps):
    honoured = (*MelSteps.honoured, "EMOTION", "INTENSITY")

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        return super().conditioning(segment, index, tokens) | {
            "EMOTION": np.array([self.emotion_index(segment)], np.int32),
            "INTENSITY": by_token(list(map(self._intensity, segment.words)), tokens),
        }

    def _intensity(self, word: Spoken) -> float:
        if word.style.intensity is not None:
            return word.style.intensity
        given = self.request.intensity or [PREDICTED]
        return given[min(word.word, len(given) - 1)]


PRODUCER = partial(Speaker, EmoqSteps)
