"""The inputs that the ensembles of both text-to-mel pipelines take."""

import numpy as np

from affetto_server.pipelines.steps import Steps, by_token
from affetto_server.text import Segment
from affetto_server.vocoding import vocoder_window
from affetto_spec.arrays import Arrays, Samples, mask
from affetto_spec.hifigan import AHEAD_FRAMES, BEHIND_FRAMES
from affetto_spec.mel_tts import MAX_TOKENS, Geometry


class MelSteps(Steps):
    max_tokens, in_ssml = MAX_TOKENS, ("pitch",)

    def emotion_index(self, segment: Segment) -> int:
        name = segment.words[0].style.emotion or self.request.emotion
        return self.manifest.emotions.index(name) if name else 0

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        return self._speaker() | {"PITCH": by_token([w.style.pitch for w in segment.words], tokens)}

    def vocoder_inputs(
        self, segment: Segment, index: int, frames: Samples, start: int, stop: int
    ) -> Arrays:
        """The last two columns of `frames` are F0 and phase."""
        reach = Geometry(**self.manifest.geometry).decoder_reach
        first, last = start - BEHIND_FRAMES, stop + AHEAD_FRAMES
        rows = frames.take(range(first - reach, last + reach), axis=0, mode="clip")
        pitch = {"F0": frames[:, -2], "PHASE": frames[:, -1]}
        return {
            **self._speaker(),
            **vocoder_window(pitch, self.request.seed, index, start, stop),
            "FRAMES": rows[:, :-2],
            "FRAME_F0": rows[:, -2],
            "FRAME_MASK": mask(len(frames), first - reach, last + reach),
        }

    def _speaker(self) -> Arrays:
        return {"SPEAKER": np.array([self.manifest.voices[self.request.voice]], np.int32)}
