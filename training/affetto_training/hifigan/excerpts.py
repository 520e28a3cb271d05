"""The vocoder's training data: stretches of recordings, with the context that it reads."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soxr
import torch
from numpy.typing import NDArray
from torch import Tensor

from affetto_client import Audio
from affetto_spec.arrays import Samples, excerpt
from affetto_spec.shared.hifigan import AHEAD_FRAMES
from affetto_spec.shared.mel import FLOOR, HOP_SAMPLES, SAMPLE_RATE, band_edges_hz, excitation_phase
from affetto_training.corpus.features import MAX_SECONDS, Clip
from affetto_training.corpus.voices import balanced, choose_voices

FRAMES = 48
PEAKS = (0.08, 0.8)
WIDE_VOICES, NARROW_VOICES, OTHERS = range(3)
SHARES = (0.55, 0.15, 0.3)
WIDE_POWER = 1e-6
"""This is the share of its power that a recording must have above the mel's range to count as wide.
"""
COLOURED_SHARE, COLOUR_DEPTH, COLOUR_HZ = 0.4, 0.4, (0, 400, 1000, 2000, 4000, 8000)
PREDICTED_SHARE = 0.7
KEPT_CLIPS = 4000

Predict = Callable[[Clip], Samples | None]
"""This is an acoustic model's mel for a recording, frame for frame, if it has that voice."""


class Batch(NamedTuple):
    mel: Tensor
    f0_hz: Tensor
    phase: Tensor
    wave: Tensor
    wide: Tensor
    """This tells whether the recording has sound above 8 kHz. Those that do come first."""


class Excerpts:
    def __init__(
        self, clips: Sequence[Clip], rate: int, behind_frames: int, predict: Predict | None
    ) -> None:
        self._clips, self._rate, self._behind = clips, rate, behind_frames
        self._hop = HOP_SAMPLES * rate // SAMPLE_RATE
        self._read = lru_cache(KEPT_CLIPS)(self._decode)
        self._predicted = lru_cache(KEPT_CLIPS)(lambda i: predict and predict(clips[i]))
        voices = choose_voices(clips).values()
        each = {clip.recording.speaker: clip.recording.path for clip in clips}
        wide = {speaker for speaker in voices if self._is_wide(each[speaker])}
        self._groups = [
            WIDE_VOICES if speaker in wide else NARROW_VOICES if speaker in voices else OTHERS
            for speaker in (clip.recording.speaker for clip in clips)
        ]
        lengths = torch.tensor([float(len(clip.mel)) for clip in clips])
        self._weights = balanced(lengths, torch.tensor(self._groups), SHARES)

    def draw(self, size: int) -> Batch:
        drawn = torch.multinomial(self._weights, size, replacement=True).tolist()
        random = np.random.default_rng(int(torch.randint(2**31, ())))
        rows = [self._excerpt(i, random) for i in sorted(drawn, key=self._groups.__getitem__)]
        columns = (np.stack(column) for column in zip(*rows, strict=True))
        return Batch(*(torch.tensor(column).float() for column in columns))

    def _decode(self, path: Path) -> NDArray[np.float16]:
        audio = Audio.decode(path.read_bytes(), self._rate, str(path), MAX_SECONDS)
        return audio.samples.astype(np.float16)

    def _is_wide(self, path: Path) -> bool:
        """Judge by the content, since a codec's header may give any rate."""
        power = np.abs(np.fft.rfft(self._read(path))) ** 2
        above = np.linspace(0, self._rate, len(power)) > 1.1 * SAMPLE_RATE
        return bool(power[above].sum() > WIDE_POWER * power.sum())

    def _excerpt(self, index: int, random: np.random.Generator) -> tuple[NDArray[Any], ...]:
        clip, wide = self._clips[index], self._groups[index] == WIDE_VOICES
        start = int(random.integers(max(len(clip.mel) - FRAMES, 1)))
        rows = np.arange(start - self._behind, start + FRAMES + AHEAD_FRAMES)
        rows = rows.clip(0, len(clip.mel) - 1)
        hop = self._hop if wide else HOP_SAMPLES
        samples = self._read(clip.recording.path) if wide else clip.samples
        wave: NDArray[Any] = excerpt(samples, start * hop, (start + FRAMES) * hop).astype(
            np.float32
        )
        if hop != self._hop:
            wave = soxr.resample(wave, SAMPLE_RATE, self._rate)
        predicted = self._predicted(index) if random.random() < PREDICTED_SHARE else None
        bands = np.exp((clip.mel if predicted is None else predicted)[rows].astype(np.float32))
        bands = (bands - FLOOR).clip(0)
        if random.random() < COLOURED_SHARE:
            # An emotion tilts a voice's spectrum in ways that none of its recordings has.
            colour = random.normal(0, COLOUR_DEPTH, len(COLOUR_HZ))
            hz = np.fft.rfftfreq(len(wave), 1 / self._rate)
            wave = np.fft.irfft(np.fft.rfft(wave) * np.exp(np.interp(hz, COLOUR_HZ, colour)))
            bands = bands * np.exp(np.interp(band_edges_hz()[1:-1], COLOUR_HZ, colour))
        gain = min(np.exp(random.uniform(*np.log(PEAKS))) / (np.abs(wave).max() + FLOOR), 4.0)
        f0_hz = clip.f0_hz[rows]
        mel = np.log(bands * gain + FLOOR)
        return mel, f0_hz, excitation_phase(f0_hz), wave * gain, np.array(wide)
