"""The entry point, and how failures reach the terminal."""

import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from affetto_cli.arguments import parser
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.privacy import NO_TELEMETRY

EXTRAS = {
    "bench": "server,bench",
    "clone": "export",
    "evaluate": "train",
    "teach": "train",
    "trace": "export",
    "train": "train",
}


def main(argv: Sequence[str] | None = None) -> int:
    # gRPC need not prepare for a fork, since every process that we start runs a new program.
    os.environ.update(NO_TELEMETRY, GRPC_ENABLE_FORK_SUPPORT="0")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            encoding="utf-8", errors="surrogateescape"
        )  # Phonemes are not ASCII.
    arguments = parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    for package in ("benchmarks", "cli", "export", "server", "training"):
        logging.getLogger(f"affetto_{package}").setLevel(logging.INFO)
    # Unwind as for Ctrl-C, so that servers stop and scratch files go; nohup still holds.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        arguments.action(arguments)
    except (AffettoError, OSError) as error:
        return _fail(str(error), 2 if isinstance(error, InvalidArgumentError) else 1)
    except ModuleNotFoundError as error:
        extra = EXTRAS.get(arguments.command, "export" if error.name == "torch" else "server")
        return _fail(f"{error.name} is missing; install Affetto with its [{extra}] extra", 1)
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: str, status: int) -> int:
    print("affetto: error:", *message.split(), file=sys.stderr)
    return status
