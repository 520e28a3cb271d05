"""The inputs of EmoQ-TTS's ensembles."""

import numpy as np

from affetto_server.pipelines.mel_tts import MelSteps
from affetto_server.text import Segment
from affetto_spec.arrays import Arrays, excerpt
from affetto_spec.emoq_tts import PREDICTED


class EmoqSteps(MelSteps):
    honoured = (*MelSteps.honoured, "EMOTION", "INTENSITY")

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        given = np.array(self.request.intensity or [PREDICTED], np.float32)
        return super().conditioning(segment, index, tokens) | {
            "EMOTION": np.array([self.emotion_index], np.int32),
            "INTENSITY": excerpt(given[segment.words or [0] * len(segment.ids)], 0, tokens),
        }


STEPS = EmoqSteps
