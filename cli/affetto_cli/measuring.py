"""`affetto bench` and `affetto evaluate`."""

import json
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affetto_cli.serving import chosen_server
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import check_writable, replacing
from affetto_spec.pipelines import SPEAKING
from affetto_spec.wire import LIVE_MODEL, STREAM_SUFFIX

# The options that only some kinds of benchmark take.
BENCH_OPTIONS = {
    "speech": ("text", "piper", "streams", "plot"),
    "live": ("chunk_ms", "streams", "plot"),
    "overload": ("text",),
    "whole": (),
    "soak": (),
}


def _kind(arguments: Namespace) -> str:
    speaks = arguments.model in SPEAKING
    usual = (
        "speech" if speaks else "live" if arguments.model + STREAM_SUFFIX == LIVE_MODEL else "whole"
    )
    kind = next((name for name in ("overload", "soak", "whole") if vars(arguments)[name]), usual)
    if kind == ("whole" if speaks else "overload"):
        raise InvalidArgumentError(f"{arguments.model} cannot honour --{kind}")
    for option in (option for options in BENCH_OPTIONS.values() for option in options):
        if vars(arguments)[option] is not None and option not in BENCH_OPTIONS[kind]:
            raise InvalidArgumentError(f"this benchmark cannot honour --{option.replace('_', '-')}")
    return kind


def bench(arguments: Namespace) -> None:
    """Measure latency, throughput and memory under load."""
    from affetto_benchmarks import live, overload, recordings, run, view
    from affetto_benchmarks.load import SENTENCE

    kind, piper, seen = _kind(arguments), _prepare(arguments), view.View(arguments.prometheus_port)
    if arguments.plot:
        check_writable(arguments.plot)
    model, streams, seconds = arguments.model, arguments.streams or [1, 4, 16], arguments.seconds
    text = SENTENCE if arguments.text is None else arguments.text
    with chosen_server(arguments, None if kind == "soak" else [model]) as target:
        to, pid = target.connection, target.pid
        if kind == "speech":
            report = run.run_benchmark(to, model, text, streams, seconds, piper, seen)
        elif kind == "live":
            chunk_s = (arguments.chunk_ms or 160) / 1000
            report = live.run_live_benchmark(to, streams, seconds, chunk_s, seen)
        elif kind == "overload":
            report = overload.run_overload(to, model, text, arguments.overload, seconds, seen)
        elif kind == "whole":
            report = recordings.run_recordings(to, model, pid, seconds)
        else:
            from affetto_benchmarks.soak import run_soak

            report = run_soak(to, pid, seconds, seen)
        if pid:
            from affetto_benchmarks.memory import memory_mb

            report["server_memory_mb"] = memory_mb(pid)
    _publish(report, arguments.json)
    if arguments.plot:
        view.draw(report["rows"], arguments.plot)


def evaluate(arguments: Namespace) -> None:
    """Score what the server returns."""
    from affetto_benchmarks import piper_peer
    from affetto_training.evaluation.judges import Judges
    from affetto_training.evaluation.plans import Subject, plan_for
    from affetto_training.evaluation.speech import score_speech
    from affetto_training.prompts import HELD_OUT, read_prompts

    given = {name for name in ("corpus", "figure", "sentences", "piper") if vars(arguments)[name]}
    plan, piper = plan_for(arguments.model, given), _prepare(arguments)
    if arguments.figure:
        check_writable(arguments.figure)
    sentences, judges = read_prompts(arguments.sentences or HELD_OUT), Judges()
    with chosen_server(arguments, [arguments.model]) as target:
        report = plan(
            Subject(
                target.connection, arguments.model, sentences, arguments.corpus, arguments.figure
            ),
            judges,
        )
    if piper:
        report["rows"]["piper"] = score_speech(
            lambda text, _: piper_peer.speak(piper, text), sentences, judges
        )
    _publish(report, arguments.json)


def _prepare(arguments: Namespace) -> Path | None:
    """Fail now on what would fail after minutes of measuring; return Piper's graph."""
    if arguments.json:
        check_writable(arguments.json)
    if arguments.piper is None:
        return None
    from affetto_models.dets.piper_voice import find_voice

    return find_voice(arguments.piper).graph


def _publish(report: Mapping[str, Any], json_path: Path | None) -> None:
    """Print `rows` as a table, with a line for each other entry."""
    rows = report["rows"]
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [["", *columns]]
    lines += [[name, *(_cell(row.get(c, {})) for c in columns)] for name, row in rows.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    for name, value in report.items():
        if name != "rows":
            print(f"{name}: {_cell(value)}")
    if json_path:
        with replacing(json_path) as scratch:
            scratch.write_text(json.dumps(report, indent=2) + "\n")


def _cell(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_cell(item)}" for key, item in value.items()) or "-"
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) < 100 else f"{value:.0f}"
    return str(value)
