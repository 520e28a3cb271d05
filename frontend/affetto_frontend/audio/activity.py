"""Silero's detector tells speech from music and hum, which a converter would make syllables of."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from affetto_spec.arrays import Samples
from affetto_spec.cache.wheels import SILERO

FRAME_SAMPLES, CONTEXT_SAMPLES, BLOCK_FRAMES = 512, 64, 512
LIKELY, SURE, MIN_SURE_FRAMES = 0.3, 0.55, 4
"""The start of any sound is likely speech, so a whole recording needs some sure frames nearby."""
MARGIN_FRAMES, WHISPER_FRAMES = 12, 48
"""The detector misses soft sounds and whispers, so this much is kept on each side of speech, and
further out whatever has no pitch.
"""
HEARD_LEVEL, MIN_LEVEL, LEVEL_FRAMES, OUTLIERS = 0.1, 1e-4, 48, 4
"""The detector is deaf to quiet speech. So it hears the last frames, but for their few loudest, at
this level.
"""
LEAD_IN_FRAMES = 8
"""Before it has heard anything, the detector takes any sound for speech."""
PITCHED, SHORTEST_PERIOD, LONGEST_PERIOD = 0.6, 32, 330
HISS_PERCENTILE, HISS_ABOVE = 20, 6.0
STEADY_FRAMES, STEADY_SHARE = 8, 0.05
CLICK_FRAMES, ABOVE_NEIGHBOURS = 3, 4.0
MAX_OFFSET = 0.1
"""A constant offset is taken away where it is more than this share of the speech's level."""
QUIET_PEAK, SOUND_FRAMES, QUIET_FRAMES = 0.003, 3, 12

Flags = NDArray[np.bool_]


@cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(SILERO.path(), options, ["CPUExecutionProvider"])


class Frames(NamedTuple):
    likely: Samples
    """How likely speech is."""
    level: Samples
    peak: Samples
    pitched: Flags
    """Whether it has a pitch, where speech is not likely."""


class Detector:
    def __init__(self) -> None:
        self._waiting = np.zeros(CONTEXT_SAMPLES, np.float32)
        self._levels = np.zeros(LEVEL_FRAMES - 1, np.float32)
        self._state = [np.zeros((1, 1, 128), np.float32)] * 2
        self.push(np.zeros(LEAD_IN_FRAMES * FRAME_SAMPLES, np.float32))

    def push(self, samples: Samples) -> Frames:
        """Describe each frame that these samples complete."""
        waiting = np.concatenate([self._waiting, samples], dtype=np.float32)
        starts = np.arange((len(waiting) - CONTEXT_SAMPLES) // FRAME_SAMPLES) * FRAME_SAMPLES
        self._waiting = waiting[len(starts) * FRAME_SAMPLES :]
        if not len(starts):
            return Frames(waiting[:0], waiting[:0], waiting[:0], np.zeros(0, bool))
        frames = waiting[starts[:, None] + np.arange(CONTEXT_SAMPLES + FRAME_SAMPLES)]
        frames -= frames.mean(axis=1, keepdims=True)
        level = np.sqrt(np.square(frames).mean(axis=1))
        history = np.concatenate([self._levels, level])
        self._levels = history[len(level) :]
        recent = history[np.arange(len(level))[:, None] + np.arange(LEVEL_FRAMES)]
        usual = np.maximum(np.sort(recent)[:, -1 - OUTLIERS], level / 2).clip(MIN_LEVEL)
        heard = frames * (HEARD_LEVEL / usual)[:, None]
        likely, *self._state = _session().run(
            ["speech_probs", "hn", "cn"], {"input": heard, "h": self._state[0], "c": self._state[1]}
        )
        if (pitched := (likely := likely.ravel()) <= LIKELY).any():
            pitched[pitched] = _periodicity(heard[pitched]) > PITCHED
        return Frames(likely, level, np.abs(frames).max(axis=1), pitched)


def _periodicity(frames: Samples) -> Samples:
    """Return the peak of each frame's autocorrelation, with its spectrum made less steep."""
    slopes, lags = np.diff(frames), np.arange(SHORTEST_PERIOD, LONGEST_PERIOD)
    alike = np.fft.irfft(np.abs(np.fft.rfft(slopes, 2 * FRAME_SAMPLES)) ** 2)
    peaks: Samples = (alike[:, lags] / (1 - lags / slopes.shape[1])).max(axis=1)
    return peaks / (alike[:, 0] + 1e-9)


class Activity:
    """Where the speech in a whole recording is, whatever its level."""

    def __init__(self, samples: Samples) -> None:
        detector, size = Detector(), BLOCK_FRAMES * FRAME_SAMPLES
        blocks = [detector.push(samples[at : at + size]) for at in range(0, len(samples), size)]
        blocks.append(detector.push(np.zeros(-len(samples) % FRAME_SAMPLES, np.float32)))
        self._frames = frames = Frames(*map(np.concatenate, zip(*blocks, strict=True)))
        for first in range(0, len(likely := frames.likely), BLOCK_FRAMES):
            own = slice(first, first + BLOCK_FRAMES)
            far = _count_near(_spoken(likely[own]), MARGIN_FRAMES) == 0
            if (far & ~frames.pitched[own]).sum() > MARGIN_FRAMES:
                again = Detector().push(_without_hiss(samples[first * FRAME_SAMPLES :][:size]))
                unpitched = _count_near(frames.pitched[own], MARGIN_FRAMES) <= SOUND_FRAMES
                likely[own] = np.maximum(likely[own], again.likely * unpitched)
        self.spoken = _spoken(likely * ~_steady(frames.level))

    def level(self) -> float:
        """Return the RMS of the speech, less its clicks."""
        levels = self._frames.level[self.spoken]
        return float(np.sqrt(np.square(levels.clip(max=np.percentile(levels, 97))).mean()))

    def silence_the_rest(self, samples: Samples) -> None:
        """Fade out, in place, whatever is not speech or close to it, and cut clicks down."""
        near, further = (_count_near(self.spoken, n) > 0 for n in (MARGIN_FRAMES, WHISPER_FRAMES))
        kept = near | further & (_count_near(self._frames.pitched, MARGIN_FRAMES) <= SOUND_FRAMES)
        peaks = sliding_window_view(np.pad(self._frames.peak, MARGIN_FRAMES), 2 * MARGIN_FRAMES + 1)
        offset = MAX_OFFSET * self.level() if self.spoken.any() else 0.0
        ceilings = ABOVE_NEIGHBOURS * np.sort(peaks)[:, -1 - CLICK_FRAMES]
        centres, size = (np.arange(len(kept)) + 0.5) * FRAME_SAMPLES, BLOCK_FRAMES * FRAME_SAMPLES
        for at in range(0, len(samples), size):
            block = samples[at : at + size]
            times = np.arange(at, at + len(block))
            middle, ceiling = block.mean(), np.interp(times, centres, ceilings)
            block -= middle * (abs(middle) > offset)
            block[:] = block.clip(-ceiling - offset, ceiling + offset) * np.interp(
                times, centres, kept
            )


def _steady(levels: Samples) -> Flags:
    """Say where the level holds as a tone's does, whose start the detector may take for speech."""
    ahead = sliding_window_view(np.pad(levels, (0, STEADY_FRAMES)), STEADY_FRAMES)[1:]
    return np.asarray(np.ptp(ahead, axis=1) < STEADY_SHARE * ahead.min(axis=1))


def _spoken(likely: Samples) -> Flags:
    sure = _count_near(likely > SURE, MARGIN_FRAMES)
    return np.asarray((likely > LIKELY) & (sure >= MIN_SURE_FRAMES))


def _without_hiss(samples: Samples) -> Samples:
    """Return whole frames, less their steady noise, in which the detector loses a whisper."""
    half, window = FRAME_SAMPLES // 2, np.hanning(FRAME_SAMPLES + 1)[:-1] ** 0.5
    padded = np.pad(samples, (half, half + -len(samples) % FRAME_SAMPLES))
    spectra = np.fft.rfft(sliding_window_view(padded, FRAME_SAMPLES)[::half] * window)
    power = np.abs(spectra) ** 2
    hiss = HISS_ABOVE * np.percentile(power, HISS_PERCENTILE, axis=0) + 1e-20
    halves = np.fft.irfft(spectra * (power / (power + hiss)) ** 2) * window
    return np.asarray((halves[:-1, half:] + halves[1:, :half]).ravel(), np.float32)


def _count_near(flags: Flags, reach: int) -> NDArray[Any]:
    return np.convolve(flags, np.ones(2 * reach + 1))[reach:-reach]


class LiveGate:
    """This mutes a live conversion while its source is a pitched sound other than speech.

    It can hear only one frame ahead, which is too little to catch a word's soft start. So it stays
    open through quiet, and the first tenth of a second of other sound gets through.
    """

    def __init__(self, delay_samples: int = 0) -> None:
        self._detector, self._gains, self._position = Detector(), [1.0], -delay_samples
        self._first = self._sound = self._quiet = 0
        self._since_speech, self._unheard = MARGIN_FRAMES, np.zeros(0, np.float32)
        self.spoken_frames = 0

    def hear(self, samples: Samples) -> None:
        self._unheard = np.concatenate([self._unheard, samples])
        # Just after speech the gate is open whatever comes, so the detector can take more at once.
        if self._since_speech + len(self._unheard) // FRAME_SAMPLES + 1 < MARGIN_FRAMES:
            return
        samples, self._unheard = self._unheard, self._unheard[:0]
        for likely, _, peak, pitched in zip(*self._detector.push(samples), strict=True):
            self.spoken_frames += likely > SURE
            enough = LIKELY if self._since_speech < MARGIN_FRAMES else SURE
            self._since_speech = 0 if likely > enough else self._since_speech + 1
            self._quiet = self._quiet + 1 if peak < QUIET_PEAK or not pitched else 0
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
        used = min(max(self._position, 0) // FRAME_SAMPLES - self._first, len(self._gains) - 1)
        self._first, self._gains = self._first + used, self._gains[used:]
        return wave * gain.astype(np.float32)
