"""Speech as another mouth, room, microphone and line would have given it.

Waves are `(rows, samples)` at the usual level. Each row draws its own faults, on the waves' device.
"""

import math
from collections.abc import Callable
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
TALKERS, COLOUR_DB, MU = 7, 3.5, 255


class Recorded(NamedTuple):
    heard: Tensor
    dry: Tensor
    """The speech alone, at the same colour, band and level."""
    touched: Tensor
    """Which rows `(rows, 1)` may have a fault."""


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """Return `(rows, 1)`."""
    return like.new_empty(len(like), 1, dtype=torch.float32).uniform_(low, high)


def record_again(wave: Tensor) -> Recorded:
    size = wave.shape[1]
    hz = rfftfreq(size, 1 / SAMPLE_RATE, device=wave.device)
    touched = uniform(wave, 0, 1) > UNTOUCHED_SHARE

    def some(share: float) -> Tensor:
        return touched & (uniform(wave, 0, 1) < share)

    def noisy(rows: Tensor) -> Tensor:
        return rows + LEVEL * _noise(rows, wave) * _gain(-uniform(rows, *SNR_DB))

    swelling = uniform(wave, 0, 1) < SWELLING_SHARE
    dry = _spoil(wave, swelling, lambda rows: rows * _gain(_curve(rows, 4, size) * SWELL_DB))
    heard = _spoil(_spoil(dry, some(ROOM_SHARE), _in_a_room), some(NOISY_SHARE), noisy)
    for share, fault in (
        (CLIPPED_SHARE, _clipped),
        (COMPANDED_SHARE, _companded),
        (CODEC_SHARE, _coded),
    ):
        heard = _spoil(heard, some(share), fault)
    phone = some(PHONE_SHARE)
    top_hz = uniform(wave, 4000, 7500).where(some(DULL_SHARE), SAMPLE_RATE)
    top_hz = uniform(wave, 3200, 4000).where(phone, top_hz)
    low_hz = (uniform(wave, -100, 380) * phone).clamp(min=1)
    band = ((top_hz - hz) / uniform(wave, 20, 120)).clamp(-20, 20).sigmoid()
    band = band * (1 + (low_hz / hz).clamp(0.01, 100) ** 8).rsqrt() * _colour(wave, hz, COLOUR_DB)
    gain = _gain(uniform(wave, *GAIN_DB).where(uniform(wave, 0, 1) < 0.6, uniform(wave, -6, 6)))
    hiss = torch.randn_like(wave[0]) * (LEVEL * _gain(uniform(wave, *HISS_DB)))
    heard, dry = (irfft(rfft(x) * (band * gain)) for x in (heard + hiss, dry))
    return Recorded(heard, dry, touched)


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


def _colour(like: Tensor, hz: Tensor, depth_db: Tensor | float, knots: int = 7) -> Tensor:
    """Return a smooth random gain for each frequency, which turns faster at low ones."""
    places = ((hz / hz[-1]).sqrt() * 1023).long()
    return _gain(_curve(like, knots, 1024) * depth_db)[:, places]


def _spoil(wave: Tensor, chosen: Tensor, fault: Callable[[Tensor], Tensor]) -> Tensor:
    """Only the chosen rows are worked on, since the faults cost as much as the training."""
    (rows,) = chosen[:, 0].nonzero(as_tuple=True)
    return wave.index_copy(0, rows, fault(wave[rows])) if len(rows) else wave


def _in_a_room(wave: Tensor) -> Tensor:
    size = wave.shape[1]
    seconds = torch.arange(int(DECAY_S[1] * SAMPLE_RATE), device=wave.device) / SAMPLE_RATE
    tail = _gain(-60 * seconds / uniform(wave, *DECAY_S)) * (seconds > uniform(wave, 0.002, 0.02))
    tail = tail * torch.randn_like(tail)
    echoes = tail / tail.norm(dim=1, keepdim=True) * _gain(-uniform(wave, *DIRECT_DB))
    heard: Tensor = wave + irfft(rfft(wave, 2 * size) * rfft(echoes, 2 * size))[:, :size]
    return heard


def _clipped(wave: Tensor) -> Tensor:
    ceiling = LEVEL * uniform(wave, 1.5, 4)
    return wave.clamp(-ceiling, ceiling)


def _seconds(like: Tensor) -> Tensor:
    return torch.arange(like.shape[1], device=like.device) / SAMPLE_RATE


def _gusts(white: Tensor) -> Tensor:
    return white * _gain(_curve(white, 30, white.shape[1]) * uniform(white, 2, 10))


def _hum(white: Tensor) -> Tensor:
    return (_seconds(white) * uniform(white, 45, 130)).frac() - 0.5


def _clicks(white: Tensor) -> Tensor:
    size = white.shape[1]
    return white * (_curve(white, size // 96, size) - 1.7).relu()


def _beats(like: Tensor) -> tuple[Tensor, Tensor]:
    """Return the number of each sample's beat, and a level that dies away within the beat."""
    pace = uniform(like, 0, 2.7).exp() * (0.3 * _curve(like, 8, like.shape[1])).exp()
    beats = pace.cumsum(dim=1) / SAMPLE_RATE + uniform(like, 0, 1)
    return beats.long() % 64, (-beats.frac() * uniform(like, -1, 2.7).exp()).exp()


def _knocks(white: Tensor) -> Tensor:
    beat, level = _beats(white)
    return white * level * _gain(5 * white[:, :64]).gather(1, beat)


def _notes(white: Tensor) -> Tensor:
    """Tunes, bells and alarms, as one sine that modulates another."""
    beat, level = _beats(white)
    log_hz = uniform(white, 5.5, 8.2) + white[:, :64].gather(1, beat) * uniform(white, 0, 0.4)
    log_hz = log_hz + _curve(white, 12, white.shape[1]) * uniform(white, -0.3, 0.3).relu()
    turns = math.tau * (log_hz.exp() / SAMPLE_RATE).cumsum(dim=1)
    return level * (turns + uniform(white, 0, 3) * (turns * uniform(white, 0.5, 2)).sin()).sin()


def _noise(like: Tensor, speech: Tensor) -> Tensor:
    """Return a sound of unit power for each row: one of the kinds, over some steady noise."""
    (rows, size), hz = like.shape, rfftfreq(like.shape[1], 1 / SAMPLE_RATE, device=like.device)

    def babble(white: Tensor) -> Tensor:
        talkers = torch.randint(len(speech), (TALKERS, len(white)), device=hz.device)
        return speech[talkers].sum(dim=0).roll(size // 3, 1)

    def coloured(sound: Tensor, tilted: Tensor) -> Tensor:
        tilt = (hz / 200 + 0.2).log() * uniform(like, -1.1, 0.2) * tilted
        depth_db = uniform(like, 0, 7)
        shape = tilt.exp() * _colour(like, hz, depth_db, 16) * (hz > 30)
        return _unit(irfft(rfft(sound) * shape, size))

    # The rest stay steady.
    kinds = {babble: 0.17, _notes: 0.13, _gusts: 0.17, _knocks: 0.1, _hum: 0.04, _clicks: 0.05}
    sound = white = torch.randn_like(like)
    ends = like.new_tensor(list(kinds.values())).cumsum(0)
    kind = torch.searchsorted(ends, torch.rand(rows, 1, device=hz.device))
    for number, make in enumerate(kinds):
        sound = _spoil(sound, kind == number, make)
    steady = coloured(white.flip(1), kind >= 0) * _gain(uniform(like, -35, 0))
    return _unit(coloured(sound, kind > 1) + steady)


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
