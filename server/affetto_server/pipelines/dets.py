"""The inputs of DETS's ensembles."""

from functools import partial

import numpy as np

from affetto_server.noise import Purpose, noise
from affetto_server.pipelines.steps import Steps
from affetto_server.speech import Speaker
from affetto_server.text import Segment
from affetto_spec.arrays import Arrays, Samples, excerpt, mask
from affetto_spec.dets import Geometry
from affetto_spec.limits import MAX_TOKENS


class DetsSteps(Steps):
    max_tokens = MAX_TOKENS

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        return {
            "DURATION_NOISE": noise(self.request.seed, index, Purpose.DURATIONS, 0, tokens),
            "NOISE_KEY": np.array([self.request.seed, index], np.int64),
        }

    def vocoder_inputs(
        self, segment: Segment, index: int, frames: Samples, start: int, stop: int
    ) -> Arrays:
        geometry = Geometry(**self.manifest.geometry)
        context, reach = geometry.context_frames, geometry.noise_reach
        samples = (frame * geometry.hop_samples for frame in (start - reach, stop + reach))
        return {
            "FRAMES": excerpt(frames, start - context, stop + context),
            "FRAME_MASK": mask(len(frames), start - context, stop + context),
            "WAVE_NOISE": noise(self.request.seed, index, Purpose.WAVE, *samples),
        }


PRODUCER = partial(Speaker, DetsSteps)
