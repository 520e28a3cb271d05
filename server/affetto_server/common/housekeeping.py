"""Giving back the memory that finished requests leave in a process."""

import ctypes
import gc
import threading
from collections.abc import Callable

EVERY_S = 5.0
OBJECTS_BETWEEN_COLLECTIONS = 20_000


def keep_tidy() -> Callable[[], None]:
    """Until the returned function is called.

    FFmpeg's objects hold up to a megabyte each in reference cycles, which Python is slow to
    collect, and glibc keeps the heap at its highest mark.
    """
    stopped = threading.Event()

    def tidy() -> None:
        while not stopped.wait(EVERY_S):
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)

    gc.freeze()  # So that collections skip what the imports made.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    (thread := threading.Thread(target=tidy, daemon=True)).start()

    def stop() -> None:
        stopped.set()
        thread.join()

    return stop
