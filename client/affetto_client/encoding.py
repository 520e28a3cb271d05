"""Audio as the bytes of a file, whole or piece by piece."""

import io
import reprlib
from collections.abc import Sequence
from typing import IO, NamedTuple

import numpy as np

from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError


class Format(NamedTuple):
    container: str
    codec: str
    media_type: str
    default_rate: int | None = None
    bit_rate: int | None = None


FORMATS = {
    "wav": Format("wav", "pcm_s16le", "audio/wav"),
    "flac": Format("flac", "flac", "audio/flac"),
    # LAME would choose as little as 24 kbit/s for our rates.
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg", bit_rate=64_000),
    "opus": Format("ogg", "libopus", "audio/ogg", 48_000),
    "aac": Format("adts", "aac", "audio/aac"),
    "pcm": Format("s16le", "pcm_s16le", "audio/pcm"),
    "mulaw": Format("mulaw", "pcm_mulaw", "audio/basic", 8000),
    "alaw": Format("alaw", "pcm_alaw", "audio/x-alaw-basic", 8000),
}
SPELLINGS = FORMATS | {"ogg": FORMATS["opus"], "ulaw": FORMATS["mulaw"]}
EXTENSIONS = {f".{name}": kind for name, kind in SPELLINGS.items()} | {
    ".m4a": Format("ipod", "aac", "audio/mp4"),  # It cannot be streamed, so it is only a file's.
}
# Bytes leave as soon as they are made, and an Ogg page holds 60 ms in place of a second.
_PROMPT = {"flush_packets": "1", "page_duration": "60000"}
# At our bit rates the encoders' slow searches cost as much as the speech, and come no closer to it.
_EFFORT = {
    "libmp3lame": {"compression_level": "7"},
    "libopus": {"compression_level": "5"},
    "aac": {"aac_coder": "fast"},
}


def format_named(name: str) -> Format:
    if name not in SPELLINGS:
        raise InvalidArgumentError(
            f"FORMAT {reprlib.repr(name)} is unknown; there are {', '.join(FORMATS)}"
        )
    return SPELLINGS[name]


def check_rate(kind: Format, rate: int) -> None:
    import av

    if rate not in (rates := av.Codec(kind.codec, "w").audio_rates or [rate]):
        allowed = ", ".join(map(str, sorted(rates)))
        raise InvalidArgumentError(f"{kind.codec} cannot hold {rate} Hz; it takes {allowed}")


def bitrates(kind: Format, rate: int) -> Sequence[int]:
    """Return the kbit/s that a format has at this rate. Given another, it takes the nearest."""
    if kind.codec == "libmp3lame":
        if rate >= 32_000:
            return 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320
        return *range(8, 65, 8), *(range(80, 161, 16) if rate >= 16_000 else ())
    return {"libopus": range(6, 257), "aac": range(8, 6 * rate // 1000 + 1)}.get(kind.codec, ())


class _Pipe(io.BytesIO):
    def seekable(self) -> bool:
        return False


class Encoder:
    """A streamed file's header cannot state its length, which players take as unknown."""

    def __init__(
        self, kind: Format, rate: int, streamed: bool, file: IO[bytes] | None = None
    ) -> None:
        """With a `file`, the bytes go there, and `push` returns none."""
        import av  # Here, so that programs which only stream samples do not load FFmpeg.

        check_rate(kind, rate)
        self._file, self._streamed = _Pipe() if streamed else io.BytesIO(), streamed
        options = {"fflags": "+bitexact"} | (_PROMPT if streamed else {})
        self._container = av.open(
            file or self._file, "w", kind.container, container_options=options
        )
        stream = self._container.add_stream(
            kind.codec, rate, _EFFORT.get(kind.codec, {}), layout="mono"
        )
        assert isinstance(stream, av.AudioStream)
        if kind.bit_rate:
            stream.bit_rate = kind.bit_rate
        self._stream, self._frame, self._position = stream, av.AudioFrame, 0

    def close(self) -> None:
        self._container.close()

    def push(self, samples: Samples, last: bool) -> bytes:
        """Unless streamed, everything comes with the last."""
        if len(samples):
            frame = self._frame.from_ndarray(np.clip(samples, -1, 1)[None], "flt", "mono")
            frame.sample_rate, frame.pts = self._stream.rate, self._position
            self._position += len(samples)
            self._container.mux(self._stream.encode(frame))
        if last:
            self._container.mux(self._stream.encode(None))
            self._container.close()
        if not (last or self._streamed):
            return b""
        data = self._file.getvalue()
        self._file.seek(0)
        self._file.truncate()
        return data
