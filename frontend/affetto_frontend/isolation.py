"""Callers' text and audio are read in processes of their own.

espeak-ng and FFmpeg are native code, so an input that crashes or hangs one of them then costs only
its own request. A long input goes to a process of lower priority, and holds up no short one.
"""

import os
import pickle
import resource
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from affetto_spec.errors import AffettoError, InvalidArgumentError, UnavailableError

P = ParamSpec("P")
T = TypeVar("T")

TIMEOUT_S = 30.0
MAX_MEMORY_BYTES = 1_500_000_000
LOW_PRIORITY = 5
MAX_JOBS = 50_000
"""A process is then replaced, since espeak-ng leaks a kilobyte at each change of language."""


class Workers:
    """There is a process for short and for long inputs of each name, started when first needed."""

    def __init__(self) -> None:
        self._workers: dict[tuple[str, bool], _Worker] = {}

    def run(
        self, name: str, long: bool, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`name` is the input that `function` reads, as error messages should call it."""
        worker = self._workers.setdefault((name, long), _Worker(LOW_PRIORITY * long))
        result: T = worker.run(name, (function, args, kwargs))
        return result

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()


class _Worker:
    def __init__(self, niceness: int) -> None:
        self._niceness, self._lock = niceness, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._jobs = 0

    def run(self, name: str, job: object) -> Any:
        with self._lock:
            self._jobs += 1
            if self._jobs % MAX_JOBS == 0:
                self.stop()
            if self._process is None or self._process.poll() is not None:
                self._start()
            try:
                pickle.dump(job, self._pipe, pickle.HIGHEST_PROTOCOL)
                self._pipe.flush()
                result, error = pickle.load(self._pipe)
            except TimeoutError:
                self.stop()
                raise UnavailableError(f"{name} was not read within {TIMEOUT_S:g} s") from None
            except (EOFError, OSError, pickle.UnpicklingError):
                self.stop()
                raise InvalidArgumentError(
                    f"{name} cannot be read: it crashed the reader"
                ) from None
        if error:
            raise error
        return result

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = sys.executable, "-P", "-m", __name__, str(self._niceness)
            threads = {"OPENBLAS_NUM_THREADS": "1"}
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), env=os.environ | threads
            )
            ours.settimeout(TIMEOUT_S)
            self._pipe = ours.makefile("rwb")

    def stop(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()


def _attempt(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Exception | None]:
    try:
        return function(*args, **kwargs), None
    except AffettoError as error:
        return None, error
    except Exception as error:  # The log gets no message, which could quote the caller's text.
        where = "".join(traceback.format_tb(error.__traceback__))
        print(f"The reader raised {type(error).__name__}\n{where}", file=sys.stderr)
        return None, AffettoError(f"the reader failed: {error!r}")


def _serve(niceness: int) -> None:
    """Run jobs until the parent closes the socket, as it does by dying."""
    os.nice(niceness)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold callers' text.
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    pipe = socket.socket(fileno=sys.stdin.fileno()).makefile("rwb")
    try:
        while True:
            pickle.dump(_attempt(*pickle.load(pipe)), pipe, pickle.HIGHEST_PROTOCOL)
            pipe.flush()
    except (EOFError, OSError, KeyboardInterrupt):
        os._exit(0)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
