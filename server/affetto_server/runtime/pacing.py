"""A stream is paced to its reader, since Triton would keep any amount of unread audio.

Triton does not tell a model what has been read. So a caller that gives its stream a key sends
receipts, which may reach any instance of the model. They meet in the run folder, where the length
of the stream's file is the number of bytes that have been read.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from affetto_server.common.memory import held_bytes
from affetto_server.common.run_folder import run_folder
from affetto_spec.errors import CancelledError
from affetto_spec.limits import MAX_READER_PAUSE_S
from affetto_spec.wire import MAX_UNREAD_BYTES

POLL_S = 0.02
MAX_GROWTH_BYTES = 64_000_000


def _file_of(key: object) -> Path | None:
    folder = run_folder()
    return folder / f"{key}.read" if folder and isinstance(key, int) else None


def record_receipt(key: object, bytes_read: object) -> None:
    if (path := _file_of(key)) and isinstance(bytes_read, int):
        with suppress(OSError, OverflowError):  # The stream has ended.
            os.truncate(path, max(bytes_read, path.stat().st_size))


class Pacer:
    def __init__(self, key: object, is_cancelled: Callable[[], bool]) -> None:
        self._path, self._is_cancelled = _file_of(key), is_cancelled
        self._sent, self._opened = 0, False
        self._tritons_bytes: int | None = None

    def wait_to_send(self, size: int, audio_s: float) -> None:
        """Return when a chunk of `size` bytes and `audio_s` seconds may go."""
        if self._sent > MAX_UNREAD_BYTES:
            if self._path:
                self._wait_for_receipts(self._path)
            else:
                self._slow_while_triton_grows(audio_s)
        self._sent += size
        if self._path and not self._opened and self._sent > MAX_UNREAD_BYTES / 4:
            self._path.touch()  # Most streams end before the first receipt is due.
            self._opened = True

    def close(self) -> None:
        if self._path and self._opened:
            self._path.unlink(missing_ok=True)

    def _wait_for_receipts(self, path: Path) -> None:
        deadline, read = time.monotonic() + MAX_READER_PAUSE_S, 0
        while self._sent - (now_read := path.stat().st_size) > MAX_UNREAD_BYTES:
            if now_read > read:
                deadline, read = time.monotonic() + MAX_READER_PAUSE_S, now_read
            if time.monotonic() > deadline:
                raise CancelledError(f"the stream was not read for {MAX_READER_PAUSE_S:g} s")
            self._sleep()

    def _slow_while_triton_grows(self, audio_s: float) -> None:
        """With no receipts, growth is the only sign. A listener loses nothing at playing speed."""
        self._tritons_bytes = self._tritons_bytes or held_bytes(os.getppid())
        until = time.monotonic() + audio_s
        while time.monotonic() < until:
            if held_bytes(os.getppid()) - self._tritons_bytes < MAX_GROWTH_BYTES:
                return
            self._sleep()

    def _sleep(self) -> None:
        time.sleep(POLL_S)
        if self._is_cancelled():
            raise CancelledError("the request was cancelled")
