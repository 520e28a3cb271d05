"""Exporting in other processes, so that a server is not left holding the weights or torch."""

import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from affetto_spec.errors import AffettoError

log = logging.getLogger(__name__)

MAX_WORKERS, REPORT_EVERY_S = 4, 5.0


def worker_pool(workers: int) -> ProcessPoolExecutor:
    """Return processes that end with this one, even if it is killed outright."""
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def run_jobs(jobs: Mapping[str, Callable[[], object]]) -> None:
    """Run one job for each named model, several at once, and report the progress."""
    workers, started = min(len(os.sched_getaffinity(0)), MAX_WORKERS, len(jobs)), time.monotonic()
    others = set(multiprocessing.active_children())
    with worker_pool(workers) as pool:
        try:
            names = {pool.submit(job): name for name, job in jobs.items()}
            while True:
                finished, pending = wait(names, REPORT_EVERY_S, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if not pending:
                    break
                left = ", ".join(name for future, name in names.items() if future in pending)
                log.info("  %.0f s: still at %s", time.monotonic() - started, left)
        except BrokenProcessPool as error:
            raise AffettoError("the exporter was killed, perhaps for lack of memory") from error
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise
