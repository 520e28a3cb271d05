"""An asyncio service runs in a thread of its own, beside the supervisor's blocking loop."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, contextmanager


@contextmanager
def in_background(service: AbstractAsyncContextManager[None]) -> Iterator[None]:
    """Enter `service` in the new thread. What it raises while starting is raised here."""
    started: Future[None] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        try:
            async with service:
                started.set_result(None)
                await asyncio.wrap_future(stop)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    (thread := threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)).start()
    started.result()
    try:
        yield
    finally:
        stop.set_result(None)
        thread.join()
