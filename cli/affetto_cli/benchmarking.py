"""`affetto bench`."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from affetto_cli.measuring import check_outputs, prepared_peers, publish
from affetto_cli.targets import Target, chosen_server
from affetto_spec.capabilities import LIVE
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.manifest import Deployment
from affetto_spec.pipelines import PIPELINES, SPEAKING

if TYPE_CHECKING:
    from affetto_benchmarks.peers import Peer
    from affetto_benchmarks.run import Contender
    from affetto_export.sizing import Sizing
    from affetto_server.launch.site import Entrance

OPTIONS = {
    "speech": ("text", "piper", "kokoro", "streams", "plot", "unary", "ceiling", "compare"),
    "live": ("chunk_ms", "piper", "streams", "plot", "ceiling"),
    "overload": ("text",),
    "neighbours": ("text",),
    "interfaces": ("piper", "kokoro"),
    "whole": (),
    "soak": (),
}
"""The options that only some kinds of benchmark take."""
PRIVATE_OPTIONS = "ceiling", "fronts", "compare", "interfaces"
ROW_S, CELL_S = 15.0, 0.5


def _kind(arguments: Namespace) -> str:
    given, speaks = vars(arguments), arguments.model in SPEAKING
    usual = "speech" if speaks else "live" if LIVE in PIPELINES[arguments.model].inputs else "whole"
    kind = next((name for name in OPTIONS if given.get(name)), usual)
    if kind in (("whole",) if speaks else ("overload", "neighbours")):
        raise InvalidArgumentError(f"{arguments.model} cannot honour --{kind}")
    for option in (option for options in OPTIONS.values() for option in options):
        if given[option] is not None and option not in OPTIONS[kind]:
            raise InvalidArgumentError(f"this benchmark cannot honour --{option.replace('_', '-')}")
    if arguments.url and (private := next(filter(given.get, PRIVATE_OPTIONS), None)):
        raise InvalidArgumentError(f"--{private} needs a private server; drop --url")
    return kind


def _entrance(arguments: Namespace, cores: int) -> "Entrance":
    from affetto_server.launch.endpoints import GRPC, Endpoints
    from affetto_server.launch.site import Entrance, doors_for

    protocols = (GRPC, "gateway", "riva") if arguments.interfaces else (GRPC,)
    entrance = Entrance(Endpoints(ports=dict.fromkeys(protocols, 0)), doors=doors_for(cores))
    if "direct" not in (arguments.compare or ()):
        return entrance
    with Endpoints().listen(GRPC) as free:
        return replace(entrance, triton_port=free.getsockname()[1])


def _contenders(
    arguments: Namespace, target: Target, sizing: "Sizing", stack: ExitStack
) -> dict[str, "Contender"]:
    from affetto_benchmarks.cpu import CpuMeter
    from affetto_benchmarks.run import Contender

    targets, compared = {arguments.model: target}, arguments.compare or ()
    if target.server and "direct" in compared:
        targets["direct"] = replace(target, connection={"url": target.server.triton_url})
    if "ensembles" in compared:
        scheduled = replace(sizing, deployment=Deployment(triton_ensembles=True))
        targets["ensembles"] = stack.enter_context(
            chosen_server(arguments, [arguments.model], scheduled)
        )
    return {name: Contender(t.connection, CpuMeter.of(t.server)) for name, t in targets.items()}


def _measure(kind: str, arguments: Namespace, peers: Sequence["Peer"]) -> dict[str, Any]:
    from affetto_benchmarks import live, recordings, run, view
    from affetto_benchmarks.cpu import CpuMeter
    from affetto_benchmarks.load import SENTENCE
    from affetto_benchmarks.memory import memory_mb
    from affetto_benchmarks.stress import neighbours, overload, soak
    from affetto_export.sizing import Sizing, usable_cores

    model, streams, seen = (
        arguments.model,
        arguments.streams or [1, 4, 16],
        view.View(arguments.prometheus_port),
    )
    seconds = arguments.seconds or (CELL_S if kind == "interfaces" else ROW_S)
    text = SENTENCE if arguments.text is None else arguments.text
    ceiling = bool(arguments.ceiling)  # The empty graphs stand for a GPU's, which Triton schedules.
    deployment = Deployment(triton_ensembles=ceiling)
    sizing = Sizing(usable_cores(), deployment, front_instances=arguments.fronts, ceiling=ceiling)
    models = None if kind == "soak" else arguments.interfaces or [model]
    entrance = None if arguments.url else _entrance(arguments, sizing.cores)
    with ExitStack() as stack:
        target = stack.enter_context(chosen_server(arguments, models, sizing, entrance))
        to, meter = target.connection, CpuMeter.of(target.server)
        idle = {"idle_memory_mb": memory_mb(meter.pids)} if meter.pids else {}
        if kind == "speech":
            contenders, unary = _contenders(arguments, target, sizing, stack), bool(arguments.unary)
            report = run.run_benchmark(
                contenders, model, text, streams, seconds, peers, seen, unary
            )
        elif kind == "live":
            chunk_s = (arguments.chunk_ms or 160) / 1000
            report = live.run_live_benchmark(to, streams, seconds, chunk_s, seen, meter, peers)
        elif kind == "overload":
            report = overload.run_overload(to, model, text, arguments.overload, seconds, seen)
        elif kind == "neighbours":
            report = neighbours.run_neighbours(to, model, text, seconds)
        elif kind == "whole":
            report = recordings.run_recordings(to, model, meter.pids, seconds)
        elif kind == "interfaces" and target.server:
            from affetto_benchmarks.interfaces import run_interfaces

            endpoints = target.server.site.doors.endpoints
            addresses = {protocol: endpoints.address(protocol) for protocol in endpoints.ports}
            report = run_interfaces(addresses, seconds, meter, peers)
        else:
            report = soak.run_soak(to, meter.pids, seconds, seen)
        return report | idle | ({"server_memory_mb": memory_mb(meter.pids)} if meter.pids else {})


def bench(arguments: Namespace) -> None:
    """Measure latency, throughput and memory under load."""
    from affetto_benchmarks import view

    kind, peers = _kind(arguments), prepared_peers(arguments)
    check_outputs(arguments.plot)
    publish(report := _measure(kind, arguments, peers), arguments.json)
    if arguments.plot:
        view.draw(report["rows"], arguments.plot)
