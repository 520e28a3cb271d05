"""The inputs that the ensembles of both text-to-mel pipelines take."""

import numpy as np

from affetto_server.noise import Purpose, noise
from affetto_server.pipelines import Steps
from affetto_server.text import Segment
from affetto_spec.arrays import Arrays, Samples, mask
from affetto_spec.hifigan import AHEAD_FRAMES, BEHIND_FRAMES
from affetto_spec.mel import HOP_SAMPLES
from affetto_spec.mel_tts import MAX_TOKENS, Geometry


class MelSteps(Steps):
    max_tokens = MAX_TOKENS

    @property
    def emotion_index(self) -> int:
        return self.manifest.emotions.index(self.request.emotion) if self.request.emotion else 0

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        return self._speaker()

    def vocoder_inputs(self, index: int, frames: Samples, start: int, stop: int) -> Arrays:
        """The last two columns of `frames` are F0 and phase."""
        reach = Geometry(**self.manifest.geometry).decoder_reach
        first, last = start - BEHIND_FRAMES, stop + AHEAD_FRAMES
        rows = frames.take(range(first - reach, last + reach), axis=0, mode="clip")
        samples = first * HOP_SAMPLES, last * HOP_SAMPLES
        return self._speaker() | {
            "FRAMES": rows[:, :-2],
            "FRAME_F0": rows[:, -2],
            "FRAME_MASK": mask(len(frames), first - reach, last + reach),
            "F0": rows[reach:-reach, -2],
            "PHASE": rows[reach:-reach, -1],
            "WAVE_NOISE": noise(self.request.seed, index, Purpose.WAVE, *samples),
        }

    def _speaker(self) -> Arrays:
        return {"SPEAKER": np.array([self.manifest.voices[self.request.voice]], np.int32)}
