"""What the text-to-mel pipelines share: the frames between their two graphs, and their stages."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affetto_spec.arrays import Samples
from affetto_spec.limits import COMMON_WINDOWS, TOKEN_BUCKETS, WINDOW_BUCKETS
from affetto_spec.shared import hifigan
from affetto_spec.shared.blends import MAX_PARTS
from affetto_spec.shared.mel import MAX_F0_HZ, MIN_F0_HZ
from affetto_spec.shared.timbre import TIMBRE
from affetto_spec.stages import Axis, Port, Stage

MAX_TOKENS = 256
"""These pipelines have one token for each phoneme, where DETS has two."""
PITCH_KNOTS = (0.25, 0.75)
"""This is where in a token its pitch is given, as shares of its length."""
PITCH_UNIT = 0.2
"""This much log F0 is about 3.5 semitones."""
TIMING_FEATURES = 2


def timing(counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """Return `(frames, TIMING_FEATURES)`: how far through its token a frame is, and how long that
    is.
    """
    lengths, starts = counts.repeat(counts), (counts.cumsum() - counts).repeat(counts)
    progress = (np.arange(len(lengths)) - starts + 0.5) / lengths
    return np.stack([4 * progress - 2, np.log(lengths) - 1.5], axis=1, dtype=np.float32)


def knot_positions(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return `(tokens, knots)`, on an axis where frame i's centre is at i."""
    return np.asarray((counts.cumsum() - counts)[:, None] + np.outer(counts, PITCH_KNOTS) - 0.5)


def heard_spans(spans: Samples) -> Samples:
    """A sound lasts at least a frame, and a stress mark or a space lasts none."""
    return np.where(spans < 0.5, 0, spans.clip(min=1))


def f0_contour(log_f0: Samples, counts: NDArray[np.int64]) -> Samples:
    """Go from each token's log F0 at its knots, to each frame's F0 in hertz."""
    knots, heights = (x[counts > 0].ravel() for x in (knot_positions(counts), log_f0))
    contour: Samples = np.exp(np.interp(np.arange(counts.sum()), knots, heights))
    return contour.clip(MIN_F0_HZ, MAX_F0_HZ).astype(np.float32)


def blend_ports(name: str) -> tuple[Port, Port]:
    """Return the ports of a blend: rows of a table, and the share of each."""
    return Port(name, (MAX_PARTS,), "int32"), Port(f"{name}_SHARES", (MAX_PARTS,))


@dataclass(frozen=True)
class Geometry:
    width: int
    emotion_width: int
    decoder_reach: int


def stages(
    pipeline: str,
    geometry: Geometry,
    encoder_emotion: tuple[Port, ...],
    decoder_emotion: tuple[Port, ...],
) -> tuple[Stage, Stage]:
    """Return the encoder and the mel decoder, given the inputs through which each takes the
    emotion.
    """
    tokens, voice = Axis(), blend_ports("SPEAKER")
    window = Axis(offset=hifigan.CONTEXT_FRAMES + 2 * geometry.decoder_reach)
    encoder = Stage(
        f"{pipeline}_encoder",
        (Port("IDS", (tokens,), "int32"), Port("TOKEN_MASK", (tokens,)), *voice, *encoder_emotion),
        (
            Port("HIDDEN", (tokens, geometry.width)),
            Port("LOG_F0", (tokens, len(PITCH_KNOTS))),
            Port("SPANS", (tokens,)),
        ),
        tuple(length for length in TOKEN_BUCKETS if length <= MAX_TOKENS),
    )
    decoder = Stage(
        f"{pipeline}_decoder",
        (
            Port("FRAMES", (window, geometry.width + TIMING_FEATURES)),
            Port("FRAME_F0", (window,)),
            Port("FRAME_MASK", (window,)),
            *voice,
            TIMBRE,
            *decoder_emotion,
        ),
        (hifigan.MEL,),
        WINDOW_BUCKETS,
        common_lengths=COMMON_WINDOWS,
    )
    return encoder, decoder
