"""`affetto serve`."""

import logging
import signal
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from affetto_cli.targets import TOKEN_VARIABLE, fill_repository, token_of
from affetto_spec.capabilities import split_voice
from affetto_spec.emotions import emotion_named
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.manifest import Deployment, Manifest
from affetto_spec.pipelines import SPEAKING

if TYPE_CHECKING:
    from affetto_server.launch.site import Entrance, Site

ANNOUNCED = {
    "grpc": "gRPC on {address}",
    "gateway": "the page and the OpenAI API on {scheme}://{address}",
    "riva": "Riva's API on {address}",
    "wyoming": "Wyoming on {address}",
}


def _entrance(arguments: Namespace, cores: int) -> "Entrance":
    from affetto_server.common.keys import read_keys
    from affetto_server.common.settings import Exposure
    from affetto_server.launch.endpoints import GRPC, Endpoints, is_loopback
    from affetto_server.launch.site import Entrance, doors_for

    keys = read_keys(arguments.keys, token_of(arguments))
    hosts = tuple(name.lower() for name in (arguments.host, *arguments.allow_host))
    origins, aliases = tuple(arguments.allow_origin), dict(arguments.voice_alias)
    exposure = Exposure(arguments.tls_cert, arguments.tls_key, origins, hosts, aliases)
    guarded = not (arguments.allow_anonymous or is_loopback(arguments.host))
    if guarded and arguments.wyoming_port:
        raise InvalidArgumentError(
            f"Wyoming has no keys, so anyone who can reach {arguments.host} could use "
            "--wyoming-port; give --allow-anonymous"
        )
    if guarded and keys is None:
        raise InvalidArgumentError(
            f"anyone who can reach {arguments.host} could use this server; "
            f"set {TOKEN_VARIABLE}, or give --keys or --allow-anonymous"
        )
    given = {
        k.removesuffix("_port"): port for k, port in vars(arguments).items() if k.endswith("_port")
    }
    triton_port = given.pop("triton_grpc")
    ports = {name: port for name, port in given.items() if port or name == GRPC}
    doors = arguments.doors or doors_for(cores)
    return Entrance(Endpoints(arguments.host, ports), exposure, keys, doors, triton_port)


def _check_options(arguments: Namespace) -> None:
    if arguments.repository and (arguments.models or arguments.checkpoint or arguments.precision):
        raise InvalidArgumentError(
            "--repository is served as it is: drop --models, --checkpoint and --precision"
        )
    if (gpu := arguments.target == "tensorrt") and not arguments.repository:
        raise InvalidArgumentError("--target tensorrt needs a --repository with engines")
    if arguments.cuda_graphs and not gpu:
        raise InvalidArgumentError("--cuda-graphs is for --target tensorrt")


def _check_aliases(aliases: Iterable[tuple[str, str]], repository: Path) -> None:
    folders = filter(Path.is_dir, (repository / name for name in SPEAKING))
    manifests = [Manifest.read(folder) for folder in folders]
    for name, target in aliases:
        voice, emotion = split_voice(target)
        if not (having := [manifest for manifest in manifests if voice in manifest.voices]):
            raise InvalidArgumentError(f"--voice-alias {name}: the voice {voice!r} is unknown")
        if emotion and not any(emotion_named(emotion, manifest.emotions) for manifest in having):
            raise InvalidArgumentError(f"--voice-alias {name}: {voice} cannot be {emotion!r}")


def _announce(site: "Site") -> None:
    endpoints = site.doors.endpoints
    scheme = "https" if site.settings.exposure.certificate else "http"
    for name in (name for name in ANNOUNCED if name in endpoints.ports):
        where = ANNOUNCED[name].format(scheme=scheme, address=endpoints.address(name))
        print(f"Serving {where}", flush=True)


def serve(arguments: Namespace) -> None:
    """Run Triton behind its front door, until they are interrupted."""
    from affetto_export.sizing import Sizing, usable_cores
    from affetto_server.common.keys import read_keys
    from affetto_server.launch.launcher import Reporting, running_triton
    from affetto_server.launch.site import open_site
    from affetto_server.launch.supervisor import Supervisor

    _check_options(arguments)
    logging.getLogger("affetto_server").setLevel(arguments.log_level.upper())
    reporting = Reporting(arguments.log_level, arguments.otlp_url, arguments.trace_every)
    deployment = Deployment.named(arguments.target, arguments.triton_ensembles)
    cores = arguments.cores or usable_cores()
    entrance, token = _entrance(arguments, cores), token_of(arguments)
    sizing = Sizing(
        cores, deployment, arguments.cuda_graphs, arguments.max_requests, arguments.fronts
    )

    def fill(folder: Path) -> None:
        weights = arguments.models, arguments.checkpoint, arguments.repository
        extras = arguments.lexicon, arguments.voice_folder
        fill_repository(folder, *weights, *extras, arguments.precision)
        _check_aliases(arguments.voice_alias, folder)
        sizing.apply(folder)

    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    with ExitStack() as stack:
        repository = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="affetto-")))
        site = stack.enter_context(open_site(repository, entrance, arguments.log_level))
        supervisor = Supervisor(
            site,
            lambda: running_triton(site, deployment, reporting),
            fill,
            lambda: read_keys(arguments.keys, token),
        )
        signal.signal(signal.SIGUSR1, lambda *_: supervisor.reload_wanted.set())
        fill(repository)
        with suppress(KeyboardInterrupt):
            supervisor.run(lambda _: _announce(site))
