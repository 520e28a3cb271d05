"""The inputs that the ensembles of both text-to-mel pipelines take."""

import numpy as np

from affetto_server.pipelines.steps import Steps, by_token
from affetto_server.text import Segment
from affetto_server.windows import Window, mel_window
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.mel_tts import MAX_TOKENS


class MelSteps(Steps):
    max_tokens, in_ssml = MAX_TOKENS, ("pitch",)

    def emotion_index(self, segment: Segment) -> int:
        name = segment.words[0].style.emotion or self.request.emotion
        return self.manifest.emotions.index(name) if name else 0

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        return self._speaker() | {"PITCH": by_token([w.style.pitch for w in segment.words], tokens)}

    def vocoder_inputs(self, segment: Segment, frames: Samples, window: Window) -> Arrays:
        return self._speaker() | mel_window(self.manifest, frames, window)

    def _speaker(self) -> Arrays:
        return {"SPEAKER": np.array([self.manifest.voices[self.request.voice]], np.int32)}
