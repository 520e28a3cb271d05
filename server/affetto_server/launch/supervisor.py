"""Keeping a server up: restarting it when a process dies or sticks, and giving it new weights."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

import psutil

from affetto_server.common import draining
from affetto_server.common.memory import held_bytes
from affetto_server.launch import reloading
from affetto_server.launch.launcher import Server
from affetto_server.launch.probes import Probes
from affetto_spec.errors import AffettoError

log = logging.getLogger(__name__)

POLL_S = 0.2
# A request that has just read the old manifest takes its lock within this time.
SWITCH_GRACE_S = 1.0
STOPPED_S = 2.0
FIRST_BACKOFF_S, MAX_BACKOFF_S, HEALTHY_AFTER_S = 0.25, 8.0, 30.0
MAX_GROWTH_BYTES, GROWN_FOR_S = 2_000_000_000, 30.0


class _Lasting:
    """Tells whether a condition has held for some time without a break."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._false_at = seconds, time.monotonic()

    def __call__(self, condition: bool) -> bool:
        if not condition:
            self._false_at = time.monotonic()
        return time.monotonic() - self._false_at > self._seconds


class Supervisor:
    """Triton leaves a dead model process dead, and says that it is ready.

    Only a restart of the whole fails every request in flight; one in a dead front model would
    otherwise hang.
    """

    def __init__(
        self,
        repository: Path,
        launch: Callable[[], AbstractContextManager[Server]],
        fill: Callable[[Path], object],
        watch_memory: bool = True,
    ) -> None:
        """`fill` writes a repository with the weights as they now are into an empty folder."""
        self._repository, self._launch, self._fill = repository, launch, fill
        self._watch_memory = watch_memory
        self.ready, self.reload_wanted = False, threading.Event()
        self._generation, self._current = 0, list[str]()
        self._retiring: dict[int, tuple[float, list[str]]] = {}
        self._filling: Future[tempfile.TemporaryDirectory[str]] | None = None

    def run(self, on_ready: Callable[[Server], None]) -> None:
        """Serve until KeyboardInterrupt, which drains. Only the first start's failure is raised."""
        self._current = reloading.inner_models(self._repository)
        backoff_s, started_once = 0.0, False
        while True:
            started = time.monotonic()
            try:
                with self._launch() as server:
                    try:
                        self.ready = started_once = True
                        on_ready(server)
                        problem, serving = self._watch(server)
                    finally:
                        self.ready = False
                    log.warning("%s; restarting", problem)
                    if not serving:
                        server.process.kill()
                        server.process.wait()
            except AffettoError as error:
                if not started_once:
                    raise
                log.error("%s; trying again", error)
            if time.monotonic() - started > HEALTHY_AFTER_S:
                backoff_s = 0.0
            time.sleep(backoff_s)
            backoff_s = min(max(2 * backoff_s, FIRST_BACKOFF_S), MAX_BACKOFF_S)
            while self._retiring:
                reloading.remove(self._repository, self._retiring.popitem()[1][1])

    def _watch(self, server: Server) -> tuple[str, bool]:
        """Return why the server must restart, and whether it can first finish its requests."""
        stubs, triton = self._stubs(server), psutil.Process(server.process.pid)
        most_bytes = held_bytes(triton.pid) + MAX_GROWTH_BYTES
        stopped, grown = _Lasting(STOPPED_S), _Lasting(GROWN_FOR_S)
        with closing(Probes(server, self._repository)) as probes:
            while (status := server.process.poll()) is None:
                states = {_state(process): name for process, name in stubs.items()}
                if self._reload(server) | self._retire(server) or psutil.STATUS_ZOMBIE in states:
                    # Loading an ensemble replaces its stages' processes, so compare their names.
                    expected, stubs = set(filter(self._serves, stubs.values())), self._stubs(server)
                    if dead := expected - set(stubs.values()):
                        return f"The process of {min(dead)} died", False
                states[_state(triton)] = "Triton"
                if stopped(psutil.STATUS_STOPPED in states):
                    return f"The process of {states[psutil.STATUS_STOPPED]} is stopped", False
                if problem := probes.problem():
                    return problem, False
                if self._watch_memory and grown(held_bytes(triton.pid) > most_bytes):
                    return "Triton holds too much memory, as when streams are left unread", True
                time.sleep(POLL_S)
        return f"Triton exited with status {status}", False

    def _stubs(self, server: Server) -> dict[psutil.Process, str]:
        """Return each model process, by its instance's name."""
        found: dict[psutil.Process, str] = {}
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(server.process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    found.update((child, name) for name in child.cmdline() if self._serves(name))
        return found

    def _serves(self, instance: str) -> bool:
        model = instance.rsplit("_", 2)[0]
        return "/" not in instance and model != instance and (self._repository / model).is_dir()

    def _reload(self, server: Server) -> bool:
        if self._filling is None and self.reload_wanted.is_set():
            self.reload_wanted.clear()
            log.info("Preparing new weights")
            self._filling = Future()
            threading.Thread(target=self._prepare, args=(self._filling,), daemon=True).start()
        if self._filling is None or not self._filling.done():
            return False
        filled, self._filling = self._filling, None
        generation, names = self._generation + 1, list[str]()
        try:
            with filled.result() as fresh:
                names = reloading.move_in(Path(fresh), self._repository, generation)
                for name in names:
                    server.control("RepositoryModelLoad", name)
                reloading.switch(Path(fresh), self._repository, generation)
        except Exception as error:  # Whatever is wrong with them, the old ones go on serving.
            log.error("The new weights were not loaded: %s", error)
            self._unload(server, names)
            return True
        self._retiring[self._generation] = time.monotonic() + SWITCH_GRACE_S, self._current
        self._generation, self._current = generation, names
        log.info("Serving the new weights")
        return True

    def _prepare(self, filling: "Future[tempfile.TemporaryDirectory[str]]") -> None:
        folder = tempfile.TemporaryDirectory(prefix="affetto-")
        try:
            self._fill(Path(folder.name))
            filling.set_result(folder)
        except Exception as error:
            folder.cleanup()
            filling.set_exception(error)

    def _retire(self, server: Server) -> bool:
        for generation, (not_before, names) in self._retiring.items():
            lock = draining.lock_file(server.run, generation)
            if time.monotonic() > not_before and draining.is_idle(lock):
                del self._retiring[generation]
                self._unload(server, names)
                return True
        return False

    def _unload(self, server: Server, names: Sequence[str]) -> None:
        for name in reversed(names):
            with suppress(AffettoError):
                server.control("RepositoryModelUnload", name)
        reloading.remove(self._repository, names)


def _state(process: psutil.Process) -> str:
    try:
        return process.status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_ZOMBIE
