"""The inputs of DETS's ensembles."""

from functools import partial

from affetto_server.noise import Purpose, noise
from affetto_server.pipelines.steps import Steps
from affetto_server.speech import Speaker
from affetto_server.text import Segment
from affetto_server.windows import Window, prior_window
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.limits import MAX_TOKENS


class DetsSteps(Steps):
    max_tokens = MAX_TOKENS

    def conditioning(self, segment: Segment, index: int, tokens: int) -> Arrays:
        return {"DURATION_NOISE": noise(self.request.seed, index, Purpose.DURATIONS, 0, tokens)}

    def vocoder_inputs(self, segment: Segment, frames: Samples, window: Window) -> Arrays:
        return prior_window(self.manifest, frames, window)


PRODUCER = partial(Speaker, DetsSteps)
