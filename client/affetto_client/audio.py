"""Audio that knows its rate, and audio files."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from affetto_client.decoding import decode_pieces
from affetto_client.encoding import EXTENSIONS, Encoder
from affetto_client.resampling import Resampler
from affetto_spec.arrays import limit
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import check_writable, replacing
from affetto_spec.wire import Word


@dataclass(frozen=True, eq=False)
class Audio:
    samples: NDArray[np.float32]
    """These are mono, from -1 to 1. There are none if a `format` was asked for."""
    sample_rate: int
    encoded: bytes = b""
    words: Sequence[Word] = ()
    request_id: str = ""
    """The server's log has the request under this id."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    def pcm16(self) -> bytes:
        """Raw little-endian 16-bit samples."""
        return bytes((self.samples * 2**15).round().clip(-(2**15), 2**15 - 1).astype("<i2"))

    @classmethod
    def join(cls, chunks: Iterable["Audio"]) -> "Audio":
        pieces = list(chunks)
        return cls(
            np.concatenate([piece.samples for piece in pieces]),
            pieces[0].sample_rate,
            b"".join(piece.encoded for piece in pieces),
            [word for piece in pieces for word in piece.words],
            pieces[0].request_id,
        )

    @classmethod
    def decode(cls, data: bytes, sample_rate: int, name: str, max_seconds: float) -> "Audio":
        """Read an audio file as mono. Error messages call it `name`."""
        pieces = decode_pieces(data, sample_rate, name, max_seconds)
        return cls(np.concatenate(list(pieces)), sample_rate)

    def save(self, path: str | Path, rate: int | None = None) -> None:
        """Write the format that the extension names. A failure leaves an existing file whole."""
        save_chunks([self], Path(path), rate)


def save_chunks(chunks: Iterable[Audio], path: Path, rate: int | None = None) -> list[Word]:
    """Write one or more chunks as they come, as `Audio.save` does, and return their words."""
    check_output(path)
    kind, words, rest = EXTENSIONS[path.suffix.lower()], list[Word](), iter(chunks)
    if (first := next(rest)).encoded:
        raise InvalidArgumentError("this audio is already encoded; write `encoded` to the file")
    rate = rate or kind.default_rate or first.sample_rate
    resampler, end = Resampler(first.sample_rate, rate), Audio(first.samples[:0], rate)
    with (
        replacing(path) as scratch,
        scratch.open("r+b") as file,
        closing(Encoder(kind, rate, False, file)) as encoder,
    ):
        for chunk in chain([first], rest, [end]):
            samples = resampler.push(chunk.samples, chunk is end)
            encoder.push(samples if rate == first.sample_rate else limit(samples), chunk is end)
            words += chunk.words
    return words


def check_output(path: Path) -> None:
    """Raise what `Audio.save` would, before any audio is made."""
    if path.suffix.lower() not in EXTENSIONS:
        raise InvalidArgumentError(f"{path} must end in one of {', '.join(EXTENSIONS)}")
    check_writable(path)
