"""The door's processes. They hold the public ports, and outlast each Triton."""

import multiprocessing
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import IO

from affetto_server.common.budgets import clear_accounts
from affetto_server.common.keys import Keys
from affetto_server.common.settings import Settings
from affetto_server.launch.endpoints import Endpoints
from affetto_spec.errors import AffettoError

PROGRAM = "affetto_server.ports"
ANSWER_WITHIN_S, EXIT_WITHIN_S = 120.0, 10.0


class Doors:
    """Each gets its orders on a pipe, answers every one, and exits when the pipe closes."""

    def __init__(self, endpoints: Endpoints, count: int, keys: Keys) -> None:
        """Take the ports, so that one that is in use is named before anything starts."""
        self._keys = keys
        self._pipes: dict[subprocess.Popen[bytes], Connection] = {}
        with ExitStack() as stack:
            first = {name: stack.enter_context(endpoints.listen(name)) for name in endpoints.ports}
            ports = {name: listener.getsockname()[1] for name, listener in first.items()}
            self.endpoints, self._listeners = Endpoints(endpoints.host, ports), [first]
            if count > 1:
                stack.close()
                self._listeners = [
                    {name: stack.enter_context(self.endpoints.listen(name, True)) for name in ports}
                    for _ in range(count)
                ]
            self._sockets = stack.pop_all()

    @property
    def processes(self) -> list[subprocess.Popen[bytes]]:
        return list(self._pipes)

    def start(
        self, settings: Settings, environment: Mapping[str, str], output: IO[bytes] | None
    ) -> None:
        self._launch = settings, environment, output
        for listeners in self._listeners:
            ours, theirs = multiprocessing.Pipe()
            descriptors = {name: listener.fileno() for name, listener in listeners.items()}
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", PROGRAM],
                    env=environment,
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=output,
                    pass_fds=list(descriptors.values()),
                    start_new_session=True,  # Ctrl-C is for the launcher, which drains them.
                )
            ours.send((settings, descriptors, self._keys))
            self._pipes[process] = ours

    def revive(self) -> None:
        """Replace them all, since what a dead one held of their shared limits is not known."""
        self._stop(0)
        clear_accounts(self._launch[0].folder)
        self.start(*self._launch)

    def set_keys(self, keys: Keys) -> None:
        self._keys = keys
        self._order("set_keys", keys)

    def set_ready(self, ready: bool) -> None:
        self._order("set_ready", ready)

    def drain(self, timeout_s: float) -> None:
        self._order("drain", timeout_s)

    def _order(self, name: str, argument: object) -> None:
        try:
            for pipe in self._pipes.values():
                pipe.send((name, argument))
            for pipe in self._pipes.values():
                if not pipe.poll(ANSWER_WITHIN_S):
                    raise EOFError
                if problem := pipe.recv():
                    raise AffettoError(f"the door did not start: {problem}")
        except (EOFError, OSError):
            raise AffettoError("a process of the door has stopped") from None

    def _stop(self, timeout_s: float) -> None:
        pipes, self._pipes = self._pipes, {}
        for pipe in pipes.values():
            pipe.close()
        for process in pipes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout_s)
            process.kill()
            process.wait()

    def close(self, gently: bool) -> None:
        self._sockets.close()
        self._stop(EXIT_WITHIN_S * gently)
