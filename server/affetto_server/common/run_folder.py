"""The folder in which the launcher and a server's processes keep what they share."""

import mmap
import os
import tempfile
from pathlib import Path
from typing import BinaryIO

from affetto_spec.errors import RefusalError

VARIABLE = "AFFETTO_RUN_FOLDER"
GRAPH_CLOCK = ".graph_cpu"
"""Ends the name of a file with one double: the CPU seconds that a process has spent in graphs."""


def run_folder() -> Path | None:
    """Return None under a Triton that our launcher did not start."""
    return Path(folder) if (folder := os.environ.get(VARIABLE)) else None


def reserve(file: BinaryIO, size: int) -> None:
    """A write to a mapped page for which a full disk has no room would kill the process."""
    try:
        os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:
        file.close()
        raise RefusalError(
            "full", f"the temporary folder {tempfile.gettempdir()} cannot be used: {error.strerror}"
        ) from None


def shared_doubles(
    folder: Path | None, name: str, count: int
) -> tuple[BinaryIO, "memoryview[float]"]:
    """They start at 0, and all processes that name them see the same. The file can be locked."""
    file = (folder / name).open("a+b") if folder else tempfile.TemporaryFile()  # noqa: SIM115
    reserve(file, 8 * count)
    return file, memoryview(mmap.mmap(file.fileno(), 8 * count)).cast("d")


def progress_of(folder: Path | None, model: str) -> "memoryview[float]":
    """Return a public model's count of the chunks that it has made for callers."""
    return shared_doubles(folder, f"{model}.progress", 1)[1]
