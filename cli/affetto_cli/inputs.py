"""Reading what the command line names."""

import codecs
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_INPUT_BYTES

STANDARD = Path("-")
MAX_TEXT_BYTES, PIPE_BYTES = 20_000_000, 1 << 16


def typed_text(argument: str) -> Iterator[str]:
    """Yield the argument, or for `-` standard input as it arrives."""
    decoder, size = codecs.getincrementaldecoder("utf-8-sig")(), 0
    piped = iter(lambda: os.read(sys.stdin.fileno(), PIPE_BYTES), b"")
    try:
        for block in piped if argument == "-" else [os.fsencode(argument)]:
            if (size := size + len(block)) > MAX_TEXT_BYTES:
                raise InvalidArgumentError(f"TEXT is over the limit of {MAX_TEXT_BYTES} bytes")
            yield decoder.decode(block)
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        byte = error.object[error.start]
        raise InvalidArgumentError(f"TEXT is not UTF-8 (it has the byte {byte:#04x})") from error


def read_lexicon(path: Path) -> dict[str, str]:
    from affetto_frontend.text.lexicon import read_lexicon_file

    return read_lexicon_file(path)


def read_audio_file(path: Path, name: str) -> bytes:
    """`name` is the input that it will be sent as."""
    limit = MAX_INPUT_BYTES[name]
    with nullcontext(sys.stdin.buffer) if path == STANDARD else path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InvalidArgumentError(f"{name} is over the limit of {limit} bytes")
    return data


def output_rate(arguments: Namespace) -> int | None:
    """Fails now if the output's format cannot hold it."""
    from affetto_client.encoding import EXTENSIONS, check_rate

    rate: int | None = arguments.output_rate
    if rate and arguments.output != STANDARD:
        check_rate(EXTENSIONS[arguments.output.suffix.lower()], rate)
    return rate
