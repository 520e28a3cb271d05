"""The inputs of DETS's ensembles."""

import numpy as np

from affetto_server.arrays import Arrays, Samples, excerpt, mask
from affetto_server.noise import Purpose, noise
from affetto_server.request import SpeechRequest
from affetto_server.text import Segment
from affetto_spec.dets import Geometry
from affetto_spec.limits import TOKEN_BUCKETS, bucket
from affetto_spec.pipelines import Manifest


class Steps:
    honoured = ("TEXT", "VOICE", "SPEED", "SEED")

    def __init__(self, manifest: Manifest) -> None:
        self._geometry = Geometry(**manifest.geometry)

    def acoustic_inputs(self, request: SpeechRequest, segment: Segment, index: int) -> Arrays:
        tokens = bucket(len(segment.ids), TOKEN_BUCKETS)
        return {
            "IDS": excerpt(np.array(segment.ids, np.int32), 0, tokens),
            "TOKEN_MASK": mask(len(segment.ids), 0, tokens),
            "DURATION_NOISE": noise(request.seed, index, Purpose.DURATIONS, 0, tokens),
            "SPEED": np.array([request.speed], np.float32),
            "NOISE_KEY": np.array([request.seed, index], np.int64),
        }

    def vocoder_inputs(
        self, request: SpeechRequest, index: int, frames: Samples, start: int, stop: int
    ) -> Arrays:
        context, reach = self._geometry.context_frames, self._geometry.noise_reach
        samples = (frame * self._geometry.hop_samples for frame in (start - reach, stop + reach))
        return {
            "FRAMES": excerpt(frames, start - context, stop + context),
            "FRAME_MASK": mask(len(frames), start - context, stop + context),
            "WAVE_NOISE": noise(request.seed, index, Purpose.WAVE, *samples),
        }
