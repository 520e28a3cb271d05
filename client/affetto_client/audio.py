"""Audio that knows its rate, and audio files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from affetto_client.decoding import decode_pieces
from affetto_client.files.saving import AudioFile
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.wire import Fault, Word


@dataclass(frozen=True, eq=False)
class Audio:
    samples: NDArray[np.float32]
    """These are mono, from -1 to 1. There are none if a `format` was asked for."""
    sample_rate: int
    encoded: bytes = b""
    words: Sequence[Word] = ()
    request_id: str = ""
    """The server's log has the request under this id."""
    language: str = ""
    """The language that was spoken. Of a stream's chunks, the first has it."""
    warnings: Sequence[Fault] = ()
    """What in a conversion's source is likely to have cost it words."""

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
            pieces[0].language,
            warnings=[warning for piece in pieces for warning in piece.warnings],
        )

    @classmethod
    def decode(cls, data: bytes, sample_rate: int, name: str, max_seconds: float) -> "Audio":
        """Read an audio file as mono. Error messages call it `name`."""
        pieces = decode_pieces(data, sample_rate, name, max_seconds)
        return cls(np.concatenate(list(pieces)), sample_rate)

    def save(
        self,
        path: str | Path,
        rate: int | None = None,
        *,
        bitrate: int | None = None,
        loudness: float | None = None,
        true_peak: float | None = None,
    ) -> None:
        """Write the format that the extension names. A failure leaves an existing file whole.

        `bitrate` is in kbit/s, `loudness` in LUFS, and `true_peak` is its ceiling in dBTP.
        """
        save_chunks([self], AudioFile(Path(path), rate, bitrate, loudness, true_peak))


def save_chunks(chunks: Iterable[Audio], file: AudioFile) -> list[Word]:
    """Write one or more chunks as they come, as `Audio.save` does, and return their words."""
    words, rest = list[Word](), iter(chunks)
    if (first := next(rest)).encoded:
        raise InvalidArgumentError("this audio is already encoded; write `encoded` to the file")

    def pieces() -> Iterator[NDArray[np.float32]]:
        for chunk in chain([first], rest):
            words.extend(chunk.words)
            yield chunk.samples

    file.write(pieces(), first.sample_rate)
    return words
