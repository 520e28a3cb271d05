"""Keeping a server up: restarting it when a process dies, and giving it new weights."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import psutil

from affetto_server import draining, reloading
from affetto_server.launcher import Server
from affetto_spec.errors import AffettoError

log = logging.getLogger(__name__)

POLL_S = 0.2
# A request that has just read the old manifest takes its lock within this time.
SWITCH_GRACE_S = 1.0
MAX_RESTARTS, RESTART_WINDOW_S = 5, 120.0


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
    ) -> None:
        """`fill` writes a repository with the weights as they now are into an empty folder."""
        self._repository, self._launch, self._fill = repository, launch, fill
        self.ready, self.reload_wanted = False, threading.Event()
        self._generation, self._current = 0, list[str]()
        self._retiring: dict[int, tuple[float, list[str]]] = {}
        self._filling: Future[tempfile.TemporaryDirectory[str]] | None = None

    def run(self, on_ready: Callable[[Server], None]) -> None:
        """Until KeyboardInterrupt, which drains, or until restarting has not helped."""
        restarts: list[float] = []
        self._current = reloading.inner_models(self._repository)
        while True:
            with self._launch() as server:
                try:
                    self.ready = True
                    on_ready(server)
                    problem = self._watch(server)
                finally:
                    self.ready = False
                server.process.kill()
                server.process.wait()
            restarts = [at for at in restarts if at > time.monotonic() - RESTART_WINDOW_S]
            if len(restarts) >= MAX_RESTARTS:
                raise AffettoError(f"{problem}, after {MAX_RESTARTS} restarts")
            restarts.append(time.monotonic())
            log.warning("%s; restarting", problem)
            while self._retiring:
                reloading.remove(self._repository, self._retiring.popitem()[1][1])

    def _watch(self, server: Server) -> str:
        stubs = self._stubs(server)
        while (status := server.process.poll()) is None:
            if self._reload(server) | self._retire(server) or not all(map(_alive, stubs)):
                # Loading an ensemble replaces its stages' processes, so only a name can go missing.
                expected, stubs = set(filter(self._serves, stubs.values())), self._stubs(server)
                if dead := expected - set(stubs.values()):
                    return f"The process of {min(dead)} died"
            time.sleep(POLL_S)
        return f"Triton exited with status {status}"

    def _stubs(self, server: Server) -> dict[psutil.Process, str]:
        """Each model process, by its instance's name."""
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


def _alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
