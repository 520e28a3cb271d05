"""Audio that knows its rate, and audio files."""

import io
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import check_writable, replacing

# Extension: container, codec, and the one rate to use where the codec does not take all.
FORMATS = {
    ".wav": ("wav", "pcm_s16le", None),
    ".flac": ("flac", "flac", None),
    ".mp3": ("mp3", "libmp3lame", None),
    ".ogg": ("ogg", "libopus", 48_000),
    ".opus": ("ogg", "libopus", 48_000),
    ".m4a": ("ipod", "aac", None),
}
# Playlists and the like, which would make FFmpeg open other files or URLs, are left out.
READ_FORMATS = "wav,w64,aiff,caf,flac,mp3,aac,ogg,mov,matroska"


@dataclass(frozen=True, eq=False)
class Audio:
    samples: NDArray[np.float32]
    """Mono, from -1 to 1."""
    sample_rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    @classmethod
    def join(cls, chunks: Iterable["Audio"]) -> "Audio":
        pieces = list(chunks)
        return cls(np.concatenate([piece.samples for piece in pieces]), pieces[0].sample_rate)

    @classmethod
    def decode(cls, data: bytes, sample_rate: int, name: str, max_seconds: float) -> "Audio":
        """Read an audio file of any rate and channel count; `name` is for error messages."""
        import av

        resampler = av.AudioResampler("fltp", rate=sample_rate)
        pieces, length = [], 0
        options = {"format_whitelist": READ_FORMATS, "protocol_whitelist": "none"}
        try:
            with av.open(io.BytesIO(data), "r", options=options, metadata_errors="ignore") as file:
                for frame in itertools.chain(file.decode(audio=0), [None]):
                    for converted in resampler.resample(frame):
                        pieces.append(converted.to_ndarray().mean(axis=0, dtype=np.float32))
                        length += converted.samples
                    if length > max_seconds * sample_rate:
                        break
        except (av.FFmpegError, IndexError, ValueError, OSError) as error:
            raise InvalidArgumentError(
                f"{name} is not audio that can be decoded (WAV, FLAC, MP3, Ogg, M4A or WebM)"
            ) from error
        if length > max_seconds * sample_rate:
            raise InvalidArgumentError(f"{name} is longer than the limit of {max_seconds:g} s")
        if not length:
            raise InvalidArgumentError(f"{name} holds no samples")
        if not np.isfinite(samples := np.concatenate(pieces)).all():
            raise InvalidArgumentError(f"{name} has samples that are NaN or infinite")
        return cls(samples, sample_rate)

    def save(self, path: str | Path) -> None:
        """Write the format that the extension names. A failure leaves an existing file whole."""
        import av  # Here, so that programs which only stream do not load FFmpeg.

        path = Path(path)
        check_output(path)
        container_name, codec, rate = FORMATS[path.suffix.lower()]
        frame = av.AudioFrame.from_ndarray(self.samples.clip(-1, 1)[None], "flt", "mono")
        frame.sample_rate, frame.pts = self.sample_rate, 0
        with (
            replacing(path) as scratch,
            scratch.open("wb") as file,
            av.open(file, "w", container_name) as container,
        ):
            stream = container.add_stream(codec, rate or self.sample_rate, layout="mono")
            assert isinstance(stream, av.AudioStream)
            if stream.rate not in (stream.codec_context.codec.audio_rates or [stream.rate]):
                raise InvalidArgumentError(f"{path.suffix} cannot hold audio at {stream.rate} Hz")
            container.mux([*stream.encode(frame), *stream.encode(None)])


def check_output(path: Path) -> None:
    """Raise what `Audio.save` would, before any audio is made."""
    if path.suffix.lower() not in FORMATS:
        raise InvalidArgumentError(f"{path} must end in one of {', '.join(FORMATS)}")
    check_writable(path)
