"""One window of a segment's frames, with its context and its noise, as the graphs take it.

The regulator cuts a segment's first window, and the front model any others.
"""

from typing import NamedTuple

import numpy as np

from affetto_spec.arrays import Arrays, excerpt, mask
from affetto_spec.limits import WINDOW_BUCKETS, bucket
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import dets
from affetto_spec.shared.hifigan import AHEAD_FRAMES, BEHIND_FRAMES
from affetto_spec.shared.mel import excitation_phase
from affetto_spec.shared.noise import Purpose, noise


class Window(NamedTuple):
    seed: int
    segment: int
    start: int
    stop: int

    def padded(self) -> "Window":
        """Pad it to a length that other requests share."""
        return self._replace(stop=self.start + bucket(self.stop - self.start, WINDOW_BUCKETS))


def vocoder_window(columns: Arrays, hop_samples: int, window: Window) -> Arrays:
    """Return the shared vocoder's inputs: the window's rows of each column, and their noise."""
    first, last = window.start - BEHIND_FRAMES, window.stop + AHEAD_FRAMES
    rows = {name: x.take(np.arange(first, last), 0, mode="clip") for name, x in columns.items()}
    samples = first * hop_samples, last * hop_samples
    return rows | {"WAVE_NOISE": noise(window.seed, window.segment, Purpose.WAVE, *samples)}


def mel_window(manifest: Manifest, segment: Arrays, window: Window) -> Arrays:
    """Cut the inputs of a mel decoder and the vocoder from a segment's ALL_FRAMES and ALL_F0."""
    frames, f0_hz = segment["ALL_FRAMES"], segment["ALL_F0"]
    reach = manifest.geometry["decoder_reach"]
    first, last = window.start - BEHIND_FRAMES - reach, window.stop + AHEAD_FRAMES + reach
    rows = np.arange(first, last).clip(0, len(frames) - 1)
    pitch = {"F0": f0_hz, "PHASE": excitation_phase(f0_hz)}
    return vocoder_window(pitch, manifest.hop_samples, window) | {
        "FRAMES": frames[rows],
        "FRAME_F0": f0_hz[rows],
        "FRAME_MASK": mask(len(frames), first, last),
    }


def prior_window(manifest: Manifest, segment: Arrays, window: Window) -> Arrays:
    """Cut the inputs of DETS's flow and decoder from a segment's ALL_FRAMES."""
    frames = segment["ALL_FRAMES"]
    geometry, (seed, index, start, stop) = dets.Geometry(**manifest.geometry), window
    context, reach = geometry.context_frames, geometry.noise_reach
    samples = (frame * geometry.hop_samples for frame in (start - reach, stop + reach))
    return {
        "FRAMES": excerpt(frames, start - context, stop + context),
        "FRAME_MASK": mask(len(frames), start - context, stop + context),
        "WAVE_NOISE": noise(seed, index, Purpose.WAVE, *samples),
    }
