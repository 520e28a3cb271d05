"""Both text-to-mel pipelines send their ensembles a speaker, a timbre and a pitch."""

import numpy as np

from affetto_frontend.audio.voices import served
from affetto_server.pipelines.shared.inputs import known_emotion
from affetto_server.pipelines.shared.speech import Synthesiser, Utterance
from affetto_spec.arrays import Arrays
from affetto_spec.shared.mel_tts import MAX_TOKENS
from affetto_spec.shared.windows import Window, mel_window


class MelSynthesiser(Synthesiser):
    max_tokens, frame_outputs = MAX_TOKENS, ("ALL_FRAMES", "ALL_F0")

    def sentence_inputs(self, utterance: Utterance) -> Arrays:
        styles = [word.style for word in utterance.segment.words]
        usual_hz = self.manifest.pitches_hz[voice := self._voice(utterance)]
        ratio, _ = served(self.repository, self.manifest, voice)
        pitch = utterance.by_token([ratio * style.pitch_ratio(usual_hz) for style in styles])
        return self._speaker(utterance) | {"PITCH": pitch}

    def window_inputs(self, utterance: Utterance, frames: Arrays, window: Window) -> Arrays:
        return self._speaker(utterance) | mel_window(self.manifest, frames, window)

    def emotion_index(self, utterance: Utterance) -> int:
        name = utterance.segment.style.emotion or utterance.request.emotion
        return (
            self.manifest.emotions.index(known_emotion("EMOTION", name, self.manifest))
            if name
            else 0
        )

    def _voice(self, utterance: Utterance) -> str:
        return utterance.segment.style.voice or utterance.request.voice

    def _speaker(self, utterance: Utterance) -> Arrays:
        _, timbre = served(self.repository, self.manifest, voice := self._voice(utterance))
        return {"SPEAKER": np.array([self.manifest.voices[voice]], np.int32), "TIMBRE": timbre}
