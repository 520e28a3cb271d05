"""Both text-to-mel pipelines send their ensembles a blend of speakers, a timbre and a pitch."""

import math
from collections.abc import Sequence

import numpy as np

from affetto_frontend.audio.voices import served
from affetto_server.pipelines.shared.inputs import emotion_shares
from affetto_server.pipelines.shared.speech import Synthesiser, Utterance
from affetto_spec.arrays import Arrays
from affetto_spec.shared import timbre
from affetto_spec.shared.blends import MAX_PARTS
from affetto_spec.shared.mel_tts import MAX_TOKENS
from affetto_spec.shared.windows import Window, mel_window


def blended(port: str, parts: Sequence[tuple[int, float]]) -> Arrays:
    """Return the two inputs that take a blend of a table's rows."""
    rows, shares = zip(*parts, *[(0, 0.0)] * (MAX_PARTS - len(parts)), strict=True)
    return {port: np.array(rows, np.int32), f"{port}_SHARES": np.array(shares, np.float32)}


class MelSynthesiser(Synthesiser):
    max_tokens, frame_outputs = MAX_TOKENS, ("ALL_FRAMES", "ALL_F0")

    def sentence_inputs(self, utterance: Utterance) -> Arrays:
        styles, voices = [word.style for word in utterance.segment.words], _voices(utterance)
        usual_hz = math.prod(self.manifest.pitches_hz[v] ** share for v, share in voices.items())
        ratio = math.prod(
            served(self.repository, self.manifest, v)[0] ** share for v, share in voices.items()
        )
        pitch = utterance.by_token([ratio * style.pitch_ratio(usual_hz) for style in styles])
        return self._speaker(voices) | {"PITCH": pitch}

    def window_inputs(self, utterance: Utterance, frames: Arrays, window: Window) -> Arrays:
        return self._speaker(_voices(utterance)) | mel_window(self.manifest, frames, window)

    def emotions(self, utterance: Utterance) -> list[tuple[int, float]]:
        """Return the number and share of each emotion but neutral, the heaviest first."""
        asked = utterance.segment.style.emotion or utterance.request.emotion
        shares = emotion_shares("EMOTION", asked, self.manifest) if asked else {}
        return [(self.manifest.emotions.index(name), share) for name, share in shares.items()]

    def _speaker(self, voices: dict[str, float]) -> Arrays:
        weights = timbre.UNCHANGED
        for voice in voices.keys() & self.manifest.clones.keys():  # A blend has at most one.
            weights = timbre.scaled(served(self.repository, self.manifest, voice)[1], voices[voice])
        parts = [(self.manifest.voices[voice], share) for voice, share in voices.items()]
        return blended("SPEAKER", parts) | {"TIMBRE": weights}


def _voices(utterance: Utterance) -> dict[str, float]:
    request, named = utterance.request, utterance.segment.style.voice
    if named or request.voice not in request.blend:
        return {named or request.voice: 1.0}
    return request.blend
