"""Speech as another mouth, room, microphone and line would have given it.

Waves are `(rows, samples)` at the usual level. Each row draws its own faults, on the waves' device.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.fft import irfft, rfft, rfftfreq
from torch.nn.functional import avg_pool1d, interpolate

from affetto_spec.shared.mel import HOP_SAMPLES, LEVEL, SAMPLE_RATE

UNTOUCHED_SHARE = 0.25
"""Rows that only change in colour and level. The other shares are of the rest."""
NOISY_SHARE, ROOM_SHARE, PHONE_SHARE, DULL_SHARE = 0.75, 0.3, 0.25, 0.1
CODEC_SHARE, COMPANDED_SHARE, CLIPPED_SHARE, SWELLING_SHARE = 0.15, 0.15, 0.05, 0.3
SNR_DB, HISS_DB, GAIN_DB, SWELL_DB = (2.0, 27.0), (-90.0, -40.0), (-32.0, 11.0), 4.0
DECAY_S, DIRECT_DB = (0.15, 0.8), (0.0, 16.0)
NOISE_KINDS = {"steady": 0.45, "gusts": 0.2, "babble": 0.2, "hum": 0.08, "clicks": 0.07}
TALKERS, COLOUR_DB, MU = 7, 3.5, 255


class Recorded(NamedTuple):
    heard: Tensor
    dry: Tensor
    """The speech alone, at the same colour and level."""


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """Return `(rows, 1)`."""
    return like.new_empty(len(like), 1, dtype=torch.float32).uniform_(low, high)


def record_again(wave: Tensor) -> Recorded:
    size = wave.shape[1]
    hz = rfftfreq(2 * size, 1 / SAMPLE_RATE, device=wave.device)
    touched = uniform(wave, 0, 1) > UNTOUCHED_SHARE

    def some(share: float) -> Tensor:
        return touched & (uniform(wave, 0, 1) < share)

    swell = _gain(_curve(wave, 4, size) * SWELL_DB * (uniform(wave, 0, 1) < SWELLING_SHARE))
    spectrum = rfft(wave * swell, 2 * size) * _colour(wave, hz, COLOUR_DB)
    dry = irfft(spectrum)[:, :size]
    heard = irfft(spectrum * (1 + rfft(_echoes(wave), 2 * size) * some(ROOM_SHARE)))[:, :size]
    noise = _noise(wave) * _gain(-uniform(wave, *SNR_DB)) * some(NOISY_SHARE)
    heard = heard + LEVEL * (noise + torch.randn_like(wave) * _gain(uniform(wave, *HISS_DB)))
    ceiling = LEVEL * uniform(wave, 1.5, 4).where(some(CLIPPED_SHARE), 1e3)
    heard = heard.clamp(-ceiling, ceiling)
    heard = _companded(heard).where(some(COMPANDED_SHARE), heard)
    heard = _coded(heard).where(some(CODEC_SHARE), heard)
    phone = some(PHONE_SHARE)
    top_hz = uniform(wave, 4000, 7500).where(some(DULL_SHARE), SAMPLE_RATE)
    top_hz = uniform(wave, 3200, 4000).where(phone, top_hz)
    low_hz = (uniform(wave, -100, 380) * phone).clamp(min=1)
    band = ((top_hz - hz) / uniform(wave, 20, 120)).sigmoid() * (1 + (low_hz / hz) ** 8).rsqrt()
    heard = irfft(rfft(heard, 2 * size) * band)[:, :size]
    gain = _gain(uniform(wave, *GAIN_DB).where(uniform(wave, 0, 1) < 0.6, uniform(wave, -6, 6)))
    return Recorded(heard * gain, dry * gain)


def raise_pitch(wave: Tensor, f0_hz: Tensor, voiced: Tensor, ratio: Tensor) -> Tensor:
    """Pitch-synchronous overlap-add, which leaves the formants. F0 and voicing are by hop."""
    size = wave.shape[1]
    period, voiced = _stretch(SAMPLE_RATE / f0_hz, size), _stretch(voiced, size)
    cycles, times = period.reciprocal().cumsum(dim=1), torch.arange(size, device=wave.device)
    # Grains are centred where each period's energy is, so that each holds one pulse.
    turns = torch.stack([(math.tau * cycles).sin(), (math.tau * cycles).cos()], dim=1)
    pulse = avg_pool1d(turns * wave[:, None].square(), 4 * HOP_SAMPLES, HOP_SAMPLES // 2)
    phase = cycles - torch.atan2(*(_stretch(x, size) for x in pulse.unbind(1))) / math.tau
    raised, reach = torch.zeros_like(wave), period * (2 / ratio).clamp(max=1)
    for grain in (-2, -1, 0, 1):
        offset = ((cycles * ratio).frac() + grain) * period / ratio
        past = phase.gather(1, (times - offset).long().clamp(0, size - 1))
        taken = (times - (past - past.round()) * period).round().long().clamp(0, size - 1)
        raised += wave.gather(1, taken) * (math.pi / 2 * (offset / reach).clamp(-1, 1)).cos() ** 2
    return wave.lerp(raised * ratio.rsqrt(), voiced)


def _gain(db: Tensor) -> Tensor:
    return (db * (math.log(10) / 20)).exp()


def _unit(wave: Tensor) -> Tensor:
    return wave * (wave.square().mean(dim=1, keepdim=True) + 1e-12).rsqrt()


def _stretch(rows: Tensor, size: int) -> Tensor:
    stretched: Tensor = interpolate(rows[:, None], size, mode="linear")[:, 0]
    return stretched


def _curve(like: Tensor, knots: int, size: int) -> Tensor:
    return _stretch(torch.randn(len(like), knots, device=like.device), size)


def _colour(like: Tensor, hz: Tensor, depth_db: float, knots: int = 7) -> Tensor:
    """Return a smooth random gain for each frequency, which turns faster at low ones."""
    places = ((hz / hz[-1]).sqrt() * 1023).long()
    return _gain(_curve(like, knots, 1024) * depth_db)[:, places]


def _echoes(like: Tensor) -> Tensor:
    """Return a room's impulse response, less the direct sound."""
    seconds = torch.arange(int(DECAY_S[1] * SAMPLE_RATE), device=like.device) / SAMPLE_RATE
    tail = _gain(-60 * seconds / uniform(like, *DECAY_S)) * (seconds > uniform(like, 0.002, 0.02))
    tail = tail * torch.randn_like(tail)
    echoes: Tensor = tail / tail.norm(dim=1, keepdim=True) * _gain(-uniform(like, *DIRECT_DB))
    return echoes


def _noise(speech: Tensor) -> Tensor:
    """Return a sound of unit power for each row: one of the kinds, with a little of a second."""
    rows, size = speech.shape
    hz = rfftfreq(size, 1 / SAMPLE_RATE, device=speech.device)
    white, seconds = torch.randn_like(speech), torch.arange(size, device=hz.device) / SAMPLE_RATE
    talkers = torch.randint(rows, (TALKERS, rows), device=hz.device)
    kinds = {
        "steady": white,
        "gusts": white * _gain(_curve(speech, 24, size) * uniform(speech, 2, 10)),
        "babble": speech[talkers].sum(dim=0).roll(size // 3, 1),
        "hum": (seconds * uniform(speech, 45, 130)).frac() - 0.5,
        "clicks": white * (_curve(speech, size // 96, size) - 1.7).relu(),
    }
    shares = speech.new_tensor([NOISE_KINDS[kind] for kind in kinds])
    first, second = torch.multinomial(shares, 2 * rows, replacement=True).chunk(2)
    tilt = (hz / 200 + 0.2) ** uniform(speech, -1.1, 0.2)
    sounds = torch.stack(list(kinds.values()))
    each = torch.arange(rows, device=hz.device)

    def coloured(kind: Tensor) -> Tensor:
        shape = tilt.where((kind != list(kinds).index("babble"))[:, None], 1)
        shape = shape * _colour(speech, hz, 1, 16) ** uniform(speech, 0, 7) * (hz > 30)
        return _unit(irfft(rfft(sounds[kind, each]) * shape, size))

    return _unit(coloured(first) + coloured(second) * _gain(uniform(speech, -30, 0)))


def _companded(wave: Tensor) -> Tensor:
    """Mu-law, at five to eight bits."""
    steps, scale = 2 ** uniform(wave, 4, 7), math.log1p(MU)
    code = ((wave.abs() * MU).log1p() / scale * steps).round() / steps
    return wave.sign() * (code * scale).expm1() / MU


def _coded(wave: Tensor) -> Tensor:
    """A transform codec: each bin is rounded in steps that follow the level around it."""
    window = torch.hann_window(2 * HOP_SAMPLES, device=wave.device)
    spectra = torch.stft(wave, len(window), HOP_SAMPLES, window=window, return_complex=True)
    around = avg_pool1d(spectra.abs().mT, 33, 1, 16).mT
    step = (around * uniform(wave, 0.5, 2.5)[..., None] + 1e-7)[..., None]
    rounded = torch.view_as_complex(((torch.view_as_real(spectra) / step).round() * step).clone())
    return torch.istft(rounded, len(window), HOP_SAMPLES, window=window, length=wave.shape[1])
