"""Keeping a server up: restarting it when a process dies or sticks, and giving it new weights."""

import itertools
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path

import psutil

from affetto_server.common import generations
from affetto_server.common.keys import Keys
from affetto_server.common.settings import LOST_MODEL
from affetto_server.launch import reloading
from affetto_server.launch.launcher import Server
from affetto_server.launch.probes import Probes
from affetto_server.launch.site import Site
from affetto_spec.errors import AffettoError

log = logging.getLogger(__name__)

POLL_S = 0.2
# A request that has just read the old manifest takes its lock within this time.
SWITCH_GRACE_S = 1.0
STOPPED_S = 2.0
LIFELESS = {psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED}
FIRST_BACKOFF_S, MAX_BACKOFF_S, HEALTHY_AFTER_S = 0.25, 8.0, 30.0


class Supervisor:
    """Triton leaves a dead model process dead, and says that it is ready.

    Only a restart of the whole fails every request in flight; one in a dead front model would
    otherwise hang.
    """

    def __init__(
        self,
        site: Site,
        launch: Callable[[], AbstractContextManager[Server]],
        fill: Callable[[Path], object],
        read_keys: Callable[[], Keys],
    ) -> None:
        """`fill` writes a repository with the weights as they now are into an empty folder."""
        self._repository, self._doors = site.settings.repository, site.doors
        self._launch, self._fill, self._read_keys = launch, fill, read_keys
        self.reload_wanted, self._weights_wanted = threading.Event(), False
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
                    started_once = True
                    on_ready(server)
                    log.warning("%s; restarting", self._watch(server))
                    server.process.kill()
                    server.process.wait()
            except (AffettoError, OSError) as error:
                if not started_once:
                    raise
                log.error("%s; trying again", error)
            self._close_doors()
            if time.monotonic() - started > HEALTHY_AFTER_S:
                backoff_s = 0.0
            time.sleep(backoff_s)
            backoff_s = min(max(2 * backoff_s, FIRST_BACKOFF_S), MAX_BACKOFF_S)
            while self._retiring:
                reloading.remove(self._repository, self._retiring.popitem()[1][1])

    def _close_doors(self) -> None:
        with suppress(AffettoError):
            if not {_state(psutil.Process(door.pid)) for door in self._doors.processes} & LIFELESS:
                return self._doors.set_ready(False)
        return self._doors.revive()

    def _watch(self, server: Server) -> str:
        """Return why the server must restart.

        Time is counted in this loop's turns, so a pause of the whole machine counts for nothing.
        """
        stubs, running_s = self._stubs(server), 0.0
        others = {psutil.Process(door.pid): "the door" for door in self._doors.processes}
        others[psutil.Process(server.process.pid)] = "Triton"
        with closing(Probes(server)) as probes:
            for now_s in itertools.count(0.0, POLL_S):
                if (status := server.process.poll()) is not None:
                    break
                states = {_state(process): name for process, name in (stubs | others).items()}
                if states.get(psutil.STATUS_ZOMBIE) in others.values():
                    return f"A process of {states[psutil.STATUS_ZOMBIE]} died"
                if self._reload(server) | self._retire(server) or psutil.STATUS_ZOMBIE in states:
                    # Loading an ensemble replaces its stages' processes, so compare their names.
                    expected, stubs = set(filter(self._serves, stubs.values())), self._stubs(server)
                    if dead := expected - set(stubs.values()):
                        return f"The process of {min(dead)} died"
                if psutil.STATUS_STOPPED not in states:
                    running_s = now_s
                elif now_s - running_s > STOPPED_S:
                    return f"The process of {states[psutil.STATUS_STOPPED]} is stopped"
                if (server.run / LOST_MODEL).exists():
                    return "Triton gave up a model that had stalled"
                if problem := probes.problem(now_s):
                    return problem
                time.sleep(POLL_S)
        return f"Triton exited with status {status}"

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

    def _renew_keys(self) -> None:
        """They never wait for weights, and a fault in one does not hold back the other."""
        try:
            keys = self._read_keys()
        except (AffettoError, OSError) as error:
            return log.error("The new keys were not loaded: %s", error)
        if keys is not None:
            self._doors.set_keys(keys)
            log.info("Serving %d keys", len(keys))
        return None

    def _reload(self, server: Server) -> bool:
        if self.reload_wanted.is_set():
            self.reload_wanted.clear()
            self._renew_keys()
            self._weights_wanted = True
        if self._filling is None and self._weights_wanted:
            self._weights_wanted = False
            log.info("Preparing new weights")
            self._filling = Future()
            threading.Thread(
                target=self._prepare, args=(self._filling, server), daemon=True
            ).start()
        if self._filling is None or not self._filling.done():
            return False
        filled, self._filling = self._filling, None
        generation, names = self._generation + 1, list[str]()
        try:
            with filled.result() as fresh:
                names = reloading.move_in(Path(fresh), self._repository, generation)
                for name in names if server.deployment.triton_ensembles else ():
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

    def _prepare(self, filling: "Future[tempfile.TemporaryDirectory[str]]", server: Server) -> None:
        try:
            with ExitStack() as on_failure:
                folder = tempfile.TemporaryDirectory(prefix="affetto-")
                self._fill(Path(on_failure.enter_context(folder)))
                if not server.deployment.triton_ensembles:
                    reloading.check_loading(Path(folder.name))
                on_failure.pop_all()
            filling.set_result(folder)
        except Exception as error:
            filling.set_exception(error)

    def _retire(self, server: Server) -> bool:
        for generation, (not_before, names) in self._retiring.items():
            if time.monotonic() > not_before and generations.is_idle(server.run, generation):
                del self._retiring[generation]
                self._unload(server, names)
                return True
        return False

    def _unload(self, server: Server, names: Sequence[str]) -> None:
        for name in reversed(names) if server.deployment.triton_ensembles else ():
            with suppress(AffettoError):
                server.control("RepositoryModelUnload", name)
        reloading.remove(self._repository, names)


def _state(process: psutil.Process) -> str:
    try:
        return process.status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_ZOMBIE
