"""Silero's detector tells speech from music and hum, which a converter would make syllables of."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affetto_spec.arrays import Samples
from affetto_spec.cache.wheels import SILERO

FRAME_SAMPLES, CONTEXT_SAMPLES, BLOCK_FRAMES = 512, 64, 512
LIKELY, SURE, MIN_SURE_FRAMES = 0.3, 0.55, 4
"""The start of any sound is likely speech, so a whole recording needs some sure frames nearby."""
MARGIN_FRAMES = 12
"""This much is kept on each side of speech, since the detector misses soft sounds at its edges."""
QUIET_PEAK, SOUND_FRAMES, QUIET_FRAMES = 0.003, 3, 12


@cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(SILERO.path(), options, ["CPUExecutionProvider"])


class Detector:
    def __init__(self) -> None:
        self._waiting = np.zeros(CONTEXT_SAMPLES, np.float32)
        self._state = [np.zeros((1, 1, 128), np.float32)] * 2

    def push(self, samples: Samples) -> tuple[Samples, Samples]:
        """Return how likely speech is in each frame that these samples complete, and its peak."""
        waiting = np.concatenate([self._waiting, samples], dtype=np.float32)
        starts = np.arange((len(waiting) - CONTEXT_SAMPLES) // FRAME_SAMPLES) * FRAME_SAMPLES
        self._waiting = waiting[len(starts) * FRAME_SAMPLES :]
        if not len(starts):
            return waiting[:0], waiting[:0]
        frames = waiting[starts[:, None] + np.arange(CONTEXT_SAMPLES + FRAME_SAMPLES)]
        likely, *self._state = _session().run(
            ["speech_probs", "hn", "cn"],
            {"input": frames, "h": self._state[0], "c": self._state[1]},
        )
        return likely.ravel(), np.ptp(frames, axis=1) / 2


def speech_frames(samples: Samples, peak: float) -> NDArray[np.bool_]:
    """Say which frames of a whole recording are speech, whatever its level."""
    detector, size, gain = Detector(), BLOCK_FRAMES * FRAME_SAMPLES, 0.7 / max(peak, 1e-3)
    blocks = (samples[at : at + size] * gain for at in range(0, len(samples), size))
    likely = [detector.push(block)[0] for block in blocks]
    likely.append(detector.push(np.zeros(-len(samples) % FRAME_SAMPLES, np.float32))[0])
    sure = _count_near((joined := np.concatenate(likely)) > SURE, MARGIN_FRAMES)
    return np.asarray((joined > LIKELY) & (sure >= MIN_SURE_FRAMES))


def silence_the_rest(samples: Samples, peak: float) -> None:
    """Fade out, in place, whatever is not speech or close to it."""
    kept = _count_near(speech_frames(samples, peak), MARGIN_FRAMES) > 0
    centres, size = (np.arange(len(kept)) + 0.5) * FRAME_SAMPLES, BLOCK_FRAMES * FRAME_SAMPLES
    for at in range(0, len(samples), size):
        block = samples[at : at + size]
        block *= np.interp(np.arange(at, at + len(block)), centres, kept).astype(np.float32)


def _count_near(flags: NDArray[np.bool_], reach: int) -> NDArray[Any]:
    return np.convolve(flags, np.ones(2 * reach + 1))[reach:-reach]


class LiveGate:
    """This mutes a live conversion while its source is a sound other than speech.

    It can hear only one frame ahead, which is too little to catch a word's soft start. So it stays
    open through quiet, and the first tenth of a second of other sound gets through.
    """

    def __init__(self) -> None:
        self._detector, self._gains = Detector(), [1.0]
        self._first = self._position = self._sound = self._quiet = 0
        self._since_speech, self._unheard = MARGIN_FRAMES, np.zeros(0, np.float32)

    def hear(self, samples: Samples) -> None:
        self._unheard = np.concatenate([self._unheard, samples])
        # Just after speech the gate is open whatever comes, so the detector can take more at once.
        if self._since_speech + len(self._unheard) // FRAME_SAMPLES + 1 < MARGIN_FRAMES:
            return
        samples, self._unheard = self._unheard, self._unheard[:0]
        for likely, peak in zip(*self._detector.push(samples), strict=True):
            self._since_speech = 0 if likely > LIKELY else self._since_speech + 1
            self._quiet = self._quiet + 1 if peak < QUIET_PEAK else 0
            if self._since_speech < MARGIN_FRAMES or self._quiet > QUIET_FRAMES:
                self._sound = 0
            elif not self._quiet:
                self._sound += 1
            self._gains.append(float(self._sound <= SOUND_FRAMES))

    def apply(self, wave: Samples) -> Samples:
        """Take the next output, which must be two frames behind what was heard, or its end."""
        # A frame's verdict holds at that frame's start, and fades in over the one before.
        knots = (self._first + np.arange(len(self._gains)) - 1) * FRAME_SAMPLES
        gain = np.interp(self._position + np.arange(len(wave)), knots, self._gains)
        self._position += len(wave)
        used = min(self._position // FRAME_SAMPLES - self._first, len(self._gains) - 1)
        self._first, self._gains = self._first + used, self._gains[used:]
        return wave * gain.astype(np.float32)
