"""One window of a segment's frames, with its context and its noise, as the graphs take it.

The regulator cuts a segment's first window, and the front model any others.
"""

from typing import NamedTuple

import numpy as np

from affetto_server.noise import Purpose, noise
from affetto_spec import dets, mel_tts
from affetto_spec.arrays import Arrays, Samples, excerpt, mask
from affetto_spec.hifigan import AHEAD_FRAMES, BEHIND_FRAMES
from affetto_spec.limits import WINDOW_BUCKETS, bucket
from affetto_spec.pipelines import Manifest


class Window(NamedTuple):
    seed: int
    segment: int
    start: int
    stop: int

    def padded(self) -> "Window":
        """To a length that other requests share."""
        return self._replace(stop=self.start + bucket(self.stop - self.start, WINDOW_BUCKETS))


def vocoder_window(columns: Arrays, hop_samples: int, window: Window) -> Arrays:
    """The shared vocoder's inputs: the window's rows of each column, and their noise."""
    first, last = window.start - BEHIND_FRAMES, window.stop + AHEAD_FRAMES
    rows = {name: x.take(np.arange(first, last), 0, mode="clip") for name, x in columns.items()}
    samples = first * hop_samples, last * hop_samples
    return rows | {"WAVE_NOISE": noise(window.seed, window.segment, Purpose.WAVE, *samples)}


def mel_window(manifest: Manifest, frames: Samples, window: Window) -> Arrays:
    """For a mel decoder and the vocoder. The last two columns of `frames` are F0 and phase."""
    reach = mel_tts.Geometry(**manifest.geometry).decoder_reach
    first, last = window.start - BEHIND_FRAMES - reach, window.stop + AHEAD_FRAMES + reach
    rows = np.arange(first, last).clip(0, len(frames) - 1)
    pitch = {"F0": frames[:, -2], "PHASE": frames[:, -1]}
    return vocoder_window(pitch, manifest.hop_samples, window) | {
        "FRAMES": frames[rows, :-2],
        "FRAME_F0": frames[rows, -2],
        "FRAME_MASK": mask(len(frames), first, last),
    }


def prior_window(manifest: Manifest, frames: Samples, window: Window) -> Arrays:
    """For DETS's flow and decoder."""
    geometry, (seed, segment, start, stop) = dets.Geometry(**manifest.geometry), window
    context, reach = geometry.context_frames, geometry.noise_reach
    samples = (frame * geometry.hop_samples for frame in (start - reach, stop + reach))
    return {
        "FRAMES": excerpt(frames, start - context, stop + context),
        "FRAME_MASK": mask(len(frames), start - context, stop + context),
        "WAVE_NOISE": noise(seed, segment, Purpose.WAVE, *samples),
    }
