"""EmoQ-TTS takes an emotion's number, and an intensity for each token."""

from affetto_server.pipelines.shared.mel_tts import MelSynthesiser, blended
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
            **blended("EMOTION", self.emotions(utterance) or [(0, 1.0)]),
            "INTENSITY": utterance.by_token(intensities),
        }


RUNNER = EmoqTts
