"""Reading what the command line names."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_FILE_BYTES

STANDARD = Path("-")


def read_audio_file(path: Path, name: str) -> bytes:
    """`name` is the input that it will be sent as."""
    limit = MAX_FILE_BYTES[name]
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
