"""Reading what the command line names."""

import codecs
import os
import stat
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import decode_text, saved_text
from affetto_spec.limits import MAX_INPUT_BYTES

if TYPE_CHECKING:
    from affetto_client.files.saving import AudioFile

STANDARD = Path("-")
MAX_TEXT_BYTES, PIPE_BYTES = 20_000_000, 1 << 16
BOOKS = ".txt", ".text", ".md", ".markdown", ".ssml", ".xml", ".html", ".htm"
DOCUMENTS = ".pdf", ".epub", ".mobi", ".doc", ".docx", ".odt", ".rtf", ".pages"


def book_named(argument: str) -> Path | None:
    """Return the file that TEXT names, if it is not itself the text."""
    path, suffix = Path(argument), Path(argument).suffix.lower()
    exists = os.path.exists(argument)  # noqa: PTH110 (`Path.exists` raises on a long text.)
    if exists and suffix in BOOKS:
        return path
    if exists and suffix in DOCUMENTS:
        kind = suffix[1:].upper()
        raise InvalidArgumentError(f"{path} is a file of the kind {kind}; save it as plain text")
    if exists and path.is_file() and (suffix or os.sep in argument):
        raise InvalidArgumentError(
            f"{path} is a file, but does not end in one of {', '.join(BOOKS)}; give a table to "
            "--batch, and send other text to - on standard input"
        )
    if suffix in BOOKS + DOCUMENTS and len(argument.split()) == 1 and "://" not in argument:
        raise InvalidArgumentError(
            f"there is no file {path}; to have that name spoken, send it to - on standard input"
        )
    return None


def whole_text(argument: str) -> str:
    """Return the argument, the file that it names, or for `-` standard input."""
    if argument == "-":
        return saved_text(_read(sys.stdin.buffer, "TEXT", MAX_TEXT_BYTES), "standard input")
    if not (path := book_named(argument)):
        return decode_text(os.fsencode(argument), "TEXT")
    with path.open("rb") as file:
        return saved_text(_read(file, "TEXT", MAX_TEXT_BYTES), str(path))


def arriving_text(argument: str) -> Iterator[str]:
    """Yield the text, and that of a pipe as it arrives. Such text can only be taken as UTF-8."""
    if argument != "-" or stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode):
        yield whole_text(argument)
        return
    decoder = codecs.getincrementaldecoder("utf-8-sig")()
    try:
        while block := os.read(sys.stdin.fileno(), PIPE_BYTES):
            if b"\0" in block:  # It is valid UTF-8, but every other byte of UTF-16.
                raise UnicodeDecodeError("utf-8", block, block.index(0), len(block), "")
            yield decoder.decode(block)
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        raise InvalidArgumentError(
            f"TEXT is not UTF-8 (it has the byte {error.object[error.start]:#04x}), as it must be "
            "on a pipe with -o -; give the file's name instead"
        ) from error


def read_lexicon(path: Path) -> dict[str, str]:
    from affetto_frontend.text.lexicon import read_lexicon_file

    return read_lexicon_file(path)


def read_audio_file(path: Path, name: str) -> bytes:
    """`name` is the input that it will be sent as."""
    with nullcontext(sys.stdin.buffer) if path == STANDARD else path.open("rb") as file:
        return _read(file, name, MAX_INPUT_BYTES[name])


def _read(file: IO[bytes], name: str, limit: int) -> bytes:
    if len(data := file.read(limit + 1)) > limit:
        raise InvalidArgumentError(f"{name} is over the limit of {limit} bytes")
    return data


def output_file(arguments: Namespace, *sources: Path | None) -> "AudioFile | None":
    """Check the file that -o names, which must not be one that is read. It is None for `-`."""
    from affetto_client.files.saving import AudioFile

    settings = arguments.bitrate, arguments.loudness, arguments.true_peak
    if (path := arguments.output) == STANDARD:
        if settings != (None, None, None):
            raise InvalidArgumentError("--bitrate, --loudness and --true-peak need a file for -o")
        return None
    for source in sources:
        if source and source.exists() and path.exists() and path.samefile(source):
            raise InvalidArgumentError(f"the output would overwrite {source}; choose another")
    return AudioFile(path, arguments.output_rate, *settings)
