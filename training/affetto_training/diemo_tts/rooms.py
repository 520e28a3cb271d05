"""A recording as another mouth, room, microphone and codec would have given it."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.signal import fftconvolve

from affetto_client import Audio
from affetto_client.encoding import FORMATS, Encoder
from affetto_spec.arrays import Samples
from affetto_spec.shared.mel import SAMPLE_RATE

MAX_FORMANT_SHIFT = 1.12
ROOM_SHARE, NOISE_SHARE, NARROW_SHARE, CODEC_SHARE = 0.4, 0.5, 0.15, 0.2
DECAYS_S, ECHOES_DB, NOISES_DB = (0.15, 0.8), (-15.0, 0.0), (-45.0, -12.0)
TOPS_HZ, COLOUR_DB, COLOUR_KNOTS = (3400.0, 7000.0), 4.0, 7
CODECS, BIT_RATES = ("mp3", "opus", "aac"), (12_000, 32_000)


def record_again(samples: Samples, random: np.random.Generator) -> Samples:
    """Playing it a little faster or slower moves its formants, as the paper's perturbation does."""
    rate = round(SAMPLE_RATE * MAX_FORMANT_SHIFT ** random.uniform(-1, 1), -2)
    wave = soxr.resample(samples, SAMPLE_RATE, rate)
    if random.random() < ROOM_SHARE:
        wave = fftconvolve(wave, _response(random))[: len(wave)]
    if random.random() < NOISE_SHARE:
        noise = _coloured(random.normal(size=len(wave)), random, random.uniform(-30, 0))
        wave = wave + noise * (wave.std() / noise.std() * 10 ** (random.uniform(*NOISES_DB) / 20))
    top_hz = random.uniform(*TOPS_HZ) if random.random() < NARROW_SHARE else SAMPLE_RATE
    wave = _coloured(wave, random, 0, top_hz)
    wave = (wave * 0.5 / (np.abs(wave).max() + 1e-9)).astype(np.float32)
    return _coded(wave, random) if random.random() < CODEC_SHARE else wave


def _response(random: np.random.Generator) -> Samples:
    """Return a room's impulse response: the direct sound, and a tail that falls by 60 dB."""
    fall = np.geomspace(1, 1e-3, round(random.uniform(*DECAYS_S) * SAMPLE_RATE))
    tail = random.normal(size=len(fall)) * fall
    level = 10 ** (random.uniform(*ECHOES_DB) / 20)
    return np.append(1, tail * level / np.linalg.norm(tail)).astype(np.float32)


def _coloured(
    wave: NDArray[Any], random: np.random.Generator, tilt_db: float, top_hz: float = SAMPLE_RATE
) -> Samples:
    size = 1 << len(wave).bit_length()
    hz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    knots = random.normal(0, COLOUR_DB, COLOUR_KNOTS) + np.linspace(0, tilt_db, COLOUR_KNOTS)
    db = np.interp(np.sqrt(hz / hz[-1]), np.linspace(0, 1, COLOUR_KNOTS), knots)
    gain = 10 ** (db / 20) * ((top_hz - hz) / 200).clip(0, 1)
    return np.fft.irfft(np.fft.rfft(wave, size) * gain)[: len(wave)].astype(np.float32)


def _coded(wave: Samples, random: np.random.Generator) -> Samples:
    kind = FORMATS[random.choice(CODECS)]._replace(bit_rate=int(random.integers(*BIT_RATES)))
    data = Encoder(kind, SAMPLE_RATE, streamed=False).push(wave, last=True)
    return Audio.decode(data, SAMPLE_RATE, "a recording", 2 * len(wave) / SAMPLE_RATE + 1).samples
