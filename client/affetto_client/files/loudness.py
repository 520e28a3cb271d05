"""Bringing audio to a loudness, as ITU-R BS.1770 measures it, under a ceiling on its true peak.

One gain serves the whole file, so that an emotion keeps its level against the rest. FFmpeg's
filters measure and limit.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError

if TYPE_CHECKING:
    from av import AudioFrame

MIN_LOUDNESS, MIN_TRUE_PEAK, DEFAULT_TRUE_PEAK = -40.0, -12.0, -1.0
MIN_HEADROOM_DB = 10.0
"""Speech cannot be pressed much closer to its peaks than this."""
SILENCE_LUFS = -70.0
SHORTEST_S = 0.4
"""Loudness is taken over blocks of this length."""
TOLERANCE_LU, PEAK_MARGIN_DB, MAX_PASSES = 0.2, 0.1, 12
OVERSAMPLING = 4


class Level(NamedTuple):
    lufs: float
    true_peak: float


def target(lufs: float | None, true_peak: float | None) -> Level | None:
    """Check what a caller has asked for."""
    if lufs is None:
        if true_peak is not None:
            raise InvalidArgumentError("a true peak is the ceiling for a loudness; give that too")
        return None
    ceiling = DEFAULT_TRUE_PEAK if true_peak is None else true_peak
    if not MIN_TRUE_PEAK <= ceiling <= 0:
        raise InvalidArgumentError(
            f"the true peak is {ceiling:g} dBTP; it must be {MIN_TRUE_PEAK:g} to 0"
        )
    if not MIN_LOUDNESS <= lufs <= ceiling - MIN_HEADROOM_DB:
        raise InvalidArgumentError(
            f"the loudness is {lufs:g} LUFS; under a true peak of {ceiling:g} dBTP, it must be "
            f"{MIN_LOUDNESS:g} to {ceiling - MIN_HEADROOM_DB:g}"
        )
    return Level(lufs, ceiling)


def level(
    source: Callable[[], Iterable[Samples]],
    source_rate: int,
    rate: int,
    wanted: Level,
    deliver: Callable[[Iterable[Samples]], Iterable[Samples]],
) -> None:
    """Call `deliver` with the audio at `rate`, until what it returns is at the wanted level.

    `deliver` writes the file and reads it back, since a codec moves both loudness and peaks.
    """
    own = measure(source(), source_rate)
    gain_db = wanted.lufs - own.lufs if own.lufs > SILENCE_LUFS else 0.0
    ceiling, slope = wanted.true_peak - 3 * PEAK_MARGIN_DB, 1.0
    before: tuple[float, float] | None = None
    for _ in range(MAX_PASSES):
        got = measure(deliver(_limited(source(), source_rate, rate, gain_db, ceiling)), rate)
        short, over = wanted.lufs - got.lufs, got.true_peak - wanted.true_peak + PEAK_MARGIN_DB
        if over <= 0 and (abs(short) <= TOLERANCE_LU or own.lufs <= SILENCE_LUFS):
            return
        if before and abs(gain_db - before[0]) > TOLERANCE_LU:
            # The harder the limiter works, the less loudness a decibel of gain brings.
            slope = min(max((got.lufs - before[1]) / (gain_db - before[0]), 0.25), 1.0)
        before = gain_db, got.lufs
        if over > 0:
            ceiling = min(ceiling, own.true_peak + gain_db) - over - 2 * PEAK_MARGIN_DB
        gain_db += short / slope
    raise InvalidArgumentError(
        f"this audio cannot reach {wanted.lufs:g} LUFS under {wanted.true_peak:g} dBTP; ask for "
        "a lower loudness, or a higher bitrate"
    )


def measure(pieces: Iterable[Samples], rate: int) -> Level:
    """Return the integrated loudness, and the true peak in dBTP."""
    step, length = round(rate / 10), 0

    def counted() -> Iterator[Samples]:
        nonlocal length
        for piece in pieces:
            length += len(piece)
            yield piece

    # The meter reports after each whole step. Padding lets it see the last peaks, and a short word.
    filters = f"apad=whole_dur={SHORTEST_S}", f"asetnsamples={step}", "ebur128=metadata=1:peak=true"
    lufs, peak = SILENCE_LUFS, 0.0
    for steps, frame in enumerate(_filtered(counted(), rate, *filters), 1):
        peak = float(frame.metadata.get("lavfi.r128.true_peaks_ch0", peak))
        if steps * step <= length or steps <= 10 * SHORTEST_S:
            lufs = float(frame.metadata.get("lavfi.r128.I", lufs))
    return Level(lufs, 20 * math.log10(peak + 1e-9))


def _limited(
    pieces: Iterable[Samples], source_rate: int, rate: int, gain_db: float, ceiling_db: float
) -> Iterator[Samples]:
    """The limiter works at a higher rate, at which it sees the peaks between samples."""
    filters = (
        f"aresample={min(rate, source_rate)}",
        f"aresample={OVERSAMPLING * min(rate, source_rate)}",
        f"volume={gain_db - ceiling_db}dB",
        "alimiter=limit=1:attack=3:release=40:level=0:latency=1",
        f"volume={ceiling_db}dB",
        f"aresample={rate}",
        "aformat=flt",
    )
    for frame in _filtered(pieces, source_rate, *filters):
        yield np.asarray(frame.to_ndarray()[0], np.float32)


def _filtered(pieces: Iterable[Samples], rate: int, *filters: str) -> Iterator["AudioFrame"]:
    import av

    graph, position = av.filter.Graph(), 0
    graph.link_nodes(
        graph.add_abuffer(
            sample_rate=rate, format="flt", layout="mono", time_base=Fraction(1, rate)
        ),
        *(graph.add(*text.split("=", 1)) for text in filters),
        graph.add("abuffersink"),
    ).configure()
    for piece in chain((piece for piece in pieces if len(piece)), [None]):
        frame = None
        if piece is not None:
            frame = av.AudioFrame.from_ndarray(piece[None], "flt", "mono")
            frame.sample_rate, frame.pts, position = rate, position, position + len(piece)
        graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while isinstance(made := graph.pull(), av.AudioFrame):
                yield made
