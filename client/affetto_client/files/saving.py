"""An audio file that is to be written: its format, rate, bitrate and loudness."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from affetto_client.encoding import EXTENSIONS, Encoder, Format, bitrates, check_rate
from affetto_client.files import loudness
from affetto_client.resampling import Resampler
from affetto_spec.arrays import Samples, limit
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import check_writable, replacing

FULL_RATE = 44_100
"""A file takes this rate if the audio's own cannot hold the bitrate."""
BLOCK_BYTES = 1 << 18


@dataclass(frozen=True)
class AudioFile:
    """Making one raises what is wrong with it, before any audio is made."""

    path: Path
    rate: int | None = None
    bitrate: int | None = None
    """In kbit/s."""
    loudness: float | None = None
    """In LUFS."""
    true_peak: float | None = None
    """The ceiling that goes with the loudness, in dBTP."""

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in EXTENSIONS:
            raise InvalidArgumentError(f"{self.path} must end in one of {', '.join(EXTENSIONS)}")
        check_writable(self.path)
        if self.rate:
            check_rate(self._kind, self.rate)
        self._rate_for(48_000)
        loudness.target(self.loudness, self.true_peak)

    @property
    def _kind(self) -> Format:
        kind = EXTENSIONS[self.path.suffix.lower()]
        return kind._replace(bit_rate=1000 * self.bitrate) if self.bitrate else kind

    def _rate_for(self, source_rate: int) -> int:
        fixed = self.rate or self._kind.default_rate
        for rate in [fixed] if fixed else [source_rate, FULL_RATE, 48_000]:
            if self.bitrate is None or self.bitrate in (allowed := bitrates(self._kind, rate)):
                return rate
        if not allowed:
            raise InvalidArgumentError(f"{self.path} has no bitrate to set; MP3, Opus and AAC do")
        named = f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else str(allowed)
        raise InvalidArgumentError(
            f"the bitrate is {self.bitrate} kbit/s; at {rate} Hz, {self.path} can have "
            f"{named.strip('()')}"
        )

    def write(self, pieces: Iterable[Samples], source_rate: int) -> None:
        """A failure leaves an existing file whole."""
        rate = self._rate_for(source_rate)
        with replacing(self.path) as scratch:
            if not (target := loudness.target(self.loudness, self.true_peak)):
                self._encode(_resampled(pieces, source_rate, rate), rate, scratch)
                return
            # A book waits beside its file, since the temporary folder may be in memory.
            with tempfile.TemporaryFile(dir=scratch.parent) as spool:
                spool.writelines(piece.astype(np.float32).tobytes() for piece in pieces)

                def source() -> Iterator[Samples]:
                    spool.seek(0)
                    while block := spool.read(BLOCK_BYTES):
                        yield np.frombuffer(block, np.float32)

                def deliver(levelled: Iterable[Samples]) -> Iterator[Samples]:
                    self._encode(levelled, rate, scratch)
                    return self._decode(rate, scratch)

                loudness.level(source, source_rate, rate, target, deliver)

    def _encode(self, pieces: Iterable[Samples], rate: int, path: Path) -> None:
        with path.open("w+b") as file, closing(Encoder(self._kind, rate, False, file)) as encoder:
            for piece in pieces:
                encoder.push(piece, False)
            encoder.push(np.zeros(0, np.float32), True)

    def _decode(self, rate: int, path: Path) -> Iterator[Samples]:
        import av

        raw = self._kind.container in self._kind.codec.split("_")[1:]
        told = (self._kind.container, {"sample_rate": str(rate)}) if raw else (None, {})
        resampler = av.AudioResampler("flt", "mono", rate)
        with path.open("rb") as opened, av.open(opened, "r", *told) as file:
            for frame in file.decode(audio=0):
                yield from (piece.to_ndarray()[0] for piece in resampler.resample(frame))


def _resampled(pieces: Iterable[Samples], source_rate: int, rate: int) -> Iterator[Samples]:
    if rate == source_rate:
        yield from pieces
        return
    resampler = Resampler(source_rate, rate)
    yield from (limit(resampler.push(piece)) for piece in pieces)
    yield limit(resampler.push(np.zeros(0, np.float32), last=True))
