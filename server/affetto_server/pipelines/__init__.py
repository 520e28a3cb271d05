"""Each pipeline has a module here, whose `RUNNER` turns a request into audio."""

import importlib

from affetto_server.pipelines.shared.runner import Runner


def runner_class(pipeline: str) -> type[Runner]:
    runner: type[Runner] = importlib.import_module(f"{__name__}.{pipeline}").RUNNER
    return runner
