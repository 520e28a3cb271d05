"""Getting a server: `affetto serve`, and the private one that other commands start."""

import logging
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from affetto_spec.errors import AffettoError, InvalidArgumentError

log = logging.getLogger(__name__)


@contextmanager
def scratch_repository(models: Sequence[str] | None, checkpoints: Sequence[Path]) -> Iterator[Path]:
    from affetto_export.cache import export_all
    from affetto_export.repository import fill

    exports = export_all(models, checkpoints)
    with tempfile.TemporaryDirectory(prefix="affetto-") as folder:
        fill(Path(folder), exports, link=True)
        yield Path(folder)


@contextmanager
def chosen_server(
    arguments: Namespace, models: Sequence[str] | None
) -> Iterator[tuple[str, int | None]]:
    """The URL that was given, or else a private server's URL and process id."""
    if arguments.url is not None:
        yield arguments.url, None
        return
    from affetto_server.launcher import running_server

    with scratch_repository(models, arguments.checkpoint) as folder, running_server(folder) as run:
        yield run.url, run.process.pid


def serve(arguments: Namespace) -> None:
    """Run a Triton server until it is interrupted."""
    from affetto_server.launcher import Endpoints, running_server

    if arguments.repository and (arguments.models or arguments.checkpoint):
        raise InvalidArgumentError(
            "--repository is served as it is: drop --models and --checkpoint"
        )
    if arguments.repository and not any(arguments.repository.glob("*/config.pbtxt")):
        raise InvalidArgumentError(f"{arguments.repository} is not a model repository")
    endpoints = Endpoints(
        arguments.host, arguments.grpc_port, arguments.http_port, arguments.metrics_port
    )
    with ExitStack() as stack:
        repository = arguments.repository or stack.enter_context(
            scratch_repository(arguments.models, arguments.checkpoint)
        )
        server = stack.enter_context(running_server(repository, endpoints, private=False))
        with suppress(KeyboardInterrupt):
            print(f"Serving gRPC on {server.url}", flush=True)
            raise AffettoError(f"Triton exited with status {server.process.wait()}")
        log.info("Finishing the requests in flight")
