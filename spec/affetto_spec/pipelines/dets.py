"""The graph stages of DETS."""

from dataclasses import dataclass

from affetto_spec.capabilities import Pipeline
from affetto_spec.limits import COMMON_WINDOWS, TOKEN_BUCKETS, WINDOW_BUCKETS
from affetto_spec.stages import Axis, Port, Stage
from affetto_spec.wire import COMMON_SPEECH_INPUTS

PIPELINE = Pipeline(
    "dets",
    "speech",
    "Reads text in one plain voice.",
    COMMON_SPEECH_INPUTS,
    rank=4,
)


@dataclass(frozen=True)
class Geometry:
    """A reach is the context, in frames, that a stage reads to either side of its output."""

    latent: int
    hop_samples: int
    flow_reach: int
    decoder_reach: int
    noise_reach: int

    @property
    def context_frames(self) -> int:
        return self.flow_reach + self.decoder_reach


def stages(geometry: Geometry) -> tuple[Stage, Stage, Stage]:
    latent, hop = geometry.latent, geometry.hop_samples
    tokens, window = Axis(), Axis(offset=2 * geometry.context_frames)
    z = Port("Z", (latent, Axis(offset=2 * geometry.decoder_reach)))
    encoder = Stage(
        "dets_encoder",
        (
            Port("IDS", (tokens,), "int32"),
            Port("TOKEN_MASK", (tokens,)),
            Port("DURATION_NOISE", (tokens,)),
        ),
        (Port("MEAN", (tokens, latent)), Port("STD", (tokens, latent)), Port("SPANS", (tokens,))),
        TOKEN_BUCKETS,
    )
    flow = Stage(
        "dets_flow",
        (Port("FRAMES", (window, latent)), Port("FRAME_MASK", (window,))),
        (z,),
        WINDOW_BUCKETS,
        common_lengths=COMMON_WINDOWS,
    )
    decoder = Stage(
        "dets_decoder",
        (z, Port("WAVE_NOISE", (Axis(hop, 2 * geometry.noise_reach * hop),))),
        (Port("WAVE", (Axis(hop),)),),
        WINDOW_BUCKETS,
        common_lengths=COMMON_WINDOWS,
    )
    return encoder, flow, decoder
