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

BEFORE, AFTER, SHORT_SOUNDS = "That is the word;", "That is all.", 12
ONSET_TOKENS, RELEASE_TOKENS = 3, 2
"""The word's sound reaches into this many tokens of each of those phrases, so they are heard."""
SHORT_NOISE = 0.25
"""A word on its own gets this share of the durations' noise, since a slip there loses it."""


class Dets(Synthesiser):
    max_tokens = MAX_TOKENS

    @cached_property
    def _carriers(self) -> tuple[list[int], list[int]]:
        before, after = (
            self.read_text(text).segments[0].ids[self._opening : -1] for text in (BEFORE, AFTER)
        )
        space = [*self.manifest.phoneme_ids[" "], *self.manifest.phoneme_ids[BLANK]]
        return [*before, *space], [*space, *after]

    @property
    def _opening(self) -> int:
        return sum(len(self.manifest.phoneme_ids[symbol]) for symbol in (START, BLANK))

    def _is_short(self, segment: Segment) -> bool:
        return sum(segment.sounds) <= SHORT_SOUNDS and self.manifest.espeak_voice.startswith("en")

    def adjusted(self, segment: Segment) -> Segment:
        """The voice learnt from whole sentences, and garbles a word that stands alone.

        So the encoder reads such a word between two phrases, whose tokens are given no frames.
        """
        if not self._is_short(segment):
            return segment
        at, (before, after) = self._opening, self._carriers
        ids, words, sounds = segment.ids, segment.words, segment.sounds
        unheard = replace(words[0], style=replace(segment.style, rate=0.0))
        lead = [unheard] * (len(before) - ONSET_TOKENS) + words[:1] * ONSET_TOKENS
        tail = words[-1:] * RELEASE_TOKENS + [unheard] * (len(after) - RELEASE_TOKENS + 1)
        return replace(
            segment,
            ids=[*ids[:at], *before, *ids[at:-1], *after, ids[-1]],
            words=[*words[:at], *lead, *words[at:-1], *tail],
            sounds=[*sounds[:at], *[False] * len(before), *sounds[at:], *[False] * len(after)],
        )

    def sentence_inputs(self, utterance: Utterance) -> Arrays:
        key = utterance.request.seed, utterance.index, Purpose.DURATIONS
        share = SHORT_NOISE if self._is_short(utterance.segment) else 1.0
        return {"DURATION_NOISE": share * noise(*key, 0, utterance.padded_tokens)}

    def window_inputs(self, utterance: Utterance, frames: Arrays, window: Window) -> Arrays:
        return prior_window(self.manifest, frames, window)


RUNNER = Dets
