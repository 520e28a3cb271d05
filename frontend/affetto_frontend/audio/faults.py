"""What is wrong with a recording, where that is enough to cost a converter words."""

import numpy as np

from affetto_frontend.audio.activity import FRAME_SAMPLES, Flags
from affetto_spec.arrays import Samples
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.wire import Fault

MIN_FRAMES, MAX_FRAMES, CONTEXT_FRAMES = 48, 4000, 15
"""A shorter sound may have no pause in which to hear its background."""
BAND_EDGES_HZ = (125, 375, 750, 1250, 2000, 3000, 4000, 5500, 8000)
FLOOR_PERCENTILE, FLOOR_BIAS = 8, 2.0
"""The mean power of steady noise in a band is about this much above that percentile of it."""
MIN_SIGNAL_TO_NOISE_DB = 13.0
MUFFLED_HZ, MUFFLED_SHARE = 2000, 2e-5
MAX_CLIPPED_SHARE = 0.05
LIVE_SAMPLES, LIVE_SPOKEN_SHARE = 160 * FRAME_SAMPLES, 0.4

_FIRST_BINS = np.array(BAND_EDGES_HZ[:-1]) * FRAME_SAMPLES // SAMPLE_RATE
_WINDOW = np.hanning(FRAME_SAMPLES).astype(np.float32)


def faults_of(samples: Samples, spoken: Flags | None = None) -> tuple[Fault, ...]:
    """Judge the frames in and around speech, or all of them."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    if spoken is not None:
        near = np.convolve(spoken, np.ones(2 * CONTEXT_FRAMES + 1))[CONTEXT_FRAMES:][: len(frames)]
        frames = frames[np.flatnonzero(near)[:: np.count_nonzero(near) // MAX_FRAMES + 1]]
    # Digital silence, as between joined clips, tells nothing of the background.
    if len(frames := frames[frames.any(axis=1)]) < MIN_FRAMES:
        return ()
    bands = np.add.reduceat(np.abs(np.fft.rfft(frames * _WINDOW)) ** 2, _FIRST_BINS, axis=1)
    power = bands.clip(max=np.percentile(bands, 98, axis=0)).mean(axis=0) + 1e-20
    noise = FLOOR_BIAS * np.percentile(bands, FLOOR_PERCENTILE, axis=0).sum() + 1e-20
    ratio_db = 10 * np.log10(max(power.sum() / noise - 1, 1))
    clipped = (np.abs(frames) > 0.98 * np.abs(frames).max()).mean()
    faults = []
    if ratio_db < MIN_SIGNAL_TO_NOISE_DB:
        faults.append(_fault("noisy", f"its speech is only {ratio_db:.0f} dB above the background"))
    if power[BAND_EDGES_HZ.index(MUFFLED_HZ) :].sum() < MUFFLED_SHARE * power.sum():
        faults.append(_fault("muffled", f"it has no sound above {MUFFLED_HZ} Hz"))
    if clipped > MAX_CLIPPED_SHARE:
        faults.append(_fault("clipped", f"{clipped:.0%} of its samples are at their limit"))
    return tuple(faults)


def _fault(code: str, cause: str) -> Fault:
    return {"code": code, "message": f"the source is {code}, so some words may change: {cause}"}


class LiveFaults:
    """Judges a stream five seconds at a time, where it has speech, and tells each fault once."""

    def __init__(self) -> None:
        self._pieces: list[Samples] = []
        self._length = self._spoken_before = 0
        self._found: dict[str, Fault] = {}
        self._told = 0

    def hear(self, samples: Samples, spoken_frames: int, last: bool) -> None:
        """`spoken_frames` counts from the stream's start."""
        self._pieces += [samples] * bool(len(samples))
        self._length += len(samples)
        if self._length >= LIVE_SAMPLES or last:
            spoken = (spoken_frames - self._spoken_before) * FRAME_SAMPLES
            if spoken > LIVE_SPOKEN_SHARE * self._length:
                for fault in faults_of(np.concatenate(self._pieces)):
                    self._found.setdefault(fault["code"], fault)
            self._pieces, self._length, self._spoken_before = [], 0, spoken_frames

    def take(self) -> list[Fault]:
        new, self._told = list(self._found.values())[self._told :], len(self._found)
        return new
