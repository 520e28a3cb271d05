"""DETS takes noise for its durations beside the phonemes."""

from dataclasses import replace
from functools import cached_property

from affetto_frontend.text.document import Segment
from affetto_frontend.text.symbols import BLANK, START
from affetto_server.pipelines.shared.speech import Synthesiser, Utterance
from affetto_spec.arrays import Arrays
from affetto_spec.limits import MAX_TOKENS
from affetto_spec.shared.noise import Purpose, noise
from affetto_spec.shared.windows import Window, prior_window

CARRIER, SHORT_SOUNDS = "That is the word;", 12
ONSET_TOKENS = 3
"""The word's first sound starts in these last tokens of the carrier, so they are heard."""


class Dets(Synthesiser):
    max_tokens = MAX_TOKENS

    @cached_property
    def _carrier(self) -> list[int]:
        ids = self.manifest.phoneme_ids
        return [
            *self.read_text(CARRIER).segments[0].ids[self._opening : -1],
            *ids[" "],
            *ids[BLANK],
        ]

    @property
    def _opening(self) -> int:
        return sum(len(self.manifest.phoneme_ids[symbol]) for symbol in (START, BLANK))

    def adjusted(self, segment: Segment) -> Segment:
        """The voice learnt from whole sentences, and garbles a word that stands alone.

        So the encoder reads such a word after a phrase, whose tokens are then given no frames.
        """
        if sum(segment.sounds) > SHORT_SOUNDS or not self.manifest.espeak_voice.startswith("en"):
            return segment
        at, added = self._opening, len(self._carrier)
        unheard = replace(segment.words[0], style=replace(segment.style, rate=0.0))
        carried = [unheard] * (added - ONSET_TOKENS) + segment.words[:1] * ONSET_TOKENS
        return Segment(
            [*segment.ids[:at], *self._carrier, *segment.ids[at:]],
            segment.pause_s,
            [*segment.words[:at], *carried, *segment.words[at:]],
            [*segment.sounds[:at], *[False] * added, *segment.sounds[at:]],
        )

    def sentence_inputs(self, utterance: Utterance) -> Arrays:
        key = utterance.request.seed, utterance.index, Purpose.DURATIONS
        return {"DURATION_NOISE": noise(*key, 0, utterance.padded_tokens)}

    def window_inputs(self, utterance: Utterance, frames: Arrays, window: Window) -> Arrays:
        return prior_window(self.manifest, frames, window)


RUNNER = Dets
