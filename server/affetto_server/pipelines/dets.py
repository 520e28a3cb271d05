"""DETS takes noise for its durations beside the phonemes."""

from affetto_server.pipelines.shared.speech import Synthesiser, Utterance
from affetto_spec.arrays import Arrays
from affetto_spec.limits import MAX_TOKENS
from affetto_spec.shared.noise import Purpose, noise
from affetto_spec.shared.windows import Window, prior_window


class Dets(Synthesiser):
    max_tokens = MAX_TOKENS

    def sentence_inputs(self, utterance: Utterance) -> Arrays:
        key = utterance.request.seed, utterance.index, Purpose.DURATIONS
        return {"DURATION_NOISE": noise(*key, 0, utterance.padded_tokens)}

    def window_inputs(self, utterance: Utterance, frames: Arrays, window: Window) -> Arrays:
        return prior_window(self.manifest, frames, window)


RUNNER = Dets
