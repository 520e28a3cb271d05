"""Audio files to samples, a piece at a time."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_CHANNELS, MAX_RATE, MIN_RATE

# Playlists and the like, which would make FFmpeg open other files or URLs, are left out.
READ_FORMATS = "wav,w64,aiff,caf,flac,mp3,aac,ogg,mov,matroska"
INVERTED = -0.8
"""No two microphones in one room have a correlation as low as this."""


def decode_pieces(
    data: bytes | Path, sample_rate: int, name: str, max_seconds: float
) -> Iterator[Samples]:
    """Yield a file's audio in mono. Error messages call it `name`."""
    length = 0
    for piece in _pieces(data, sample_rate, name):
        if (length := length + len(piece)) > max_seconds * sample_rate:
            raise InvalidArgumentError(f"{name} is longer than the limit of {max_seconds:g} s")
        if not np.isfinite(piece).all():
            raise InvalidArgumentError(f"{name} has samples that are NaN or infinite")
        yield piece
    if not length:
        raise InvalidArgumentError(f"{name} holds no samples")


def _check_format(name: str, rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InvalidArgumentError(
            f"{name} has a rate of {rate} Hz; it must be {MIN_RATE} to {MAX_RATE}"
        )
    if channels > MAX_CHANNELS:
        raise InvalidArgumentError(f"{name} has {channels} channels; the limit is {MAX_CHANNELS}")


class _Mixer:
    """Takes the mean of the channels, but first turns over one that was wired the wrong way round.

    Such a channel would cancel the first. It is known by their correlation so far.
    """

    def __init__(self) -> None:
        self._products: Any = 0.0
        self._powers: Any = 0.0

    def mono(self, channels: Samples) -> Samples:
        mixed: Samples = channels[0]
        if len(channels) > 1:
            with np.errstate(all="ignore"):  # Samples that are not finite are refused later.
                self._products = self._products + (channels * channels[0]).sum(1, dtype=float)
                self._powers = self._powers + (channels * channels).sum(1, dtype=float)
                opposed = self._products < INVERTED * np.sqrt(self._powers * self._powers[0])
                mixed = np.where(opposed[:, None], -channels, channels).mean(0, dtype=np.float32)
        return mixed


def _pieces(data: bytes | Path, sample_rate: int, name: str) -> Iterator[Samples]:
    import av

    resampler = av.AudioResampler("fltp", rate=sample_rate)
    options = {"format_whitelist": READ_FORMATS, "protocol_whitelist": "none"}
    mixer = _Mixer()
    try:
        with (
            data.open("rb") if isinstance(data, Path) else io.BytesIO(data) as opened,
            av.open(opened, "r", options=options, metadata_errors="ignore") as file,
        ):
            if (stream := file.streams.audio[0]).codec_context is None:
                raise ValueError("the codec is unknown")
            _check_format(name, stream.rate, stream.channels)
            for frame in itertools.chain(file.decode(stream), [None]):
                if frame:  # Each frame of some formats has its own header.
                    _check_format(name, frame.sample_rate, frame.layout.nb_channels)
                for converted in resampler.resample(frame):
                    yield mixer.mono(np.asarray(converted.to_ndarray(), np.float32))
    except (av.FFmpegError, IndexError, ValueError, OSError) as error:
        raise InvalidArgumentError(
            f"{name} is not audio that can be decoded (WAV, FLAC, MP3, Ogg, M4A or WebM)"
        ) from error
