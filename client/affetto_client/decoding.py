"""Audio files to samples, a piece at a time."""

import io
import itertools
from collections.abc import Iterator

import numpy as np

from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError

# Playlists and the like, which would make FFmpeg open other files or URLs, are left out.
READ_FORMATS = "wav,w64,aiff,caf,flac,mp3,aac,ogg,mov,matroska"


def decode_pieces(
    data: bytes, sample_rate: int, name: str, max_seconds: float
) -> Iterator[Samples]:
    """Mono, from a file of any rate and channel count; `name` is for error messages."""
    length = 0
    for piece in _pieces(data, sample_rate, name):
        if (length := length + len(piece)) > max_seconds * sample_rate:
            raise InvalidArgumentError(f"{name} is longer than the limit of {max_seconds:g} s")
        if not np.isfinite(piece).all():
            raise InvalidArgumentError(f"{name} has samples that are NaN or infinite")
        yield piece
    if not length:
        raise InvalidArgumentError(f"{name} holds no samples")


def _pieces(data: bytes, sample_rate: int, name: str) -> Iterator[Samples]:
    import av

    resampler = av.AudioResampler("fltp", rate=sample_rate)
    options = {"format_whitelist": READ_FORMATS, "protocol_whitelist": "none"}
    try:
        with av.open(io.BytesIO(data), "r", options=options, metadata_errors="ignore") as file:
            for frame in itertools.chain(file.decode(audio=0), [None]):
                for converted in resampler.resample(frame):
                    yield converted.to_ndarray().mean(axis=0, dtype=np.float32)
    except (av.FFmpegError, IndexError, ValueError, OSError) as error:
        raise InvalidArgumentError(
            f"{name} is not audio that can be decoded (WAV, FLAC, MP3, Ogg, M4A or WebM)"
        ) from error
