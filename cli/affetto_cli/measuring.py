"""`affetto bench` and `affetto evaluate`."""

import json
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affetto_cli.serving import chosen_server
from affetto_spec.files import check_writable, replacing


def bench(arguments: Namespace) -> None:
    """Measure latency and throughput under concurrent streams."""
    from affetto_benchmarks.load import SENTENCE
    from affetto_benchmarks.run import run_benchmark

    piper = _prepare(arguments)
    text = SENTENCE if arguments.text is None else arguments.text
    with chosen_server(arguments, [arguments.model]) as (url, pid):
        report = run_benchmark(
            url, arguments.model, text, arguments.streams, arguments.seconds, piper
        )
        if pid:
            from affetto_benchmarks.memory import memory_mb

            report["server_memory_mb"] = memory_mb(pid)
    _publish(report, arguments.json)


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
    with chosen_server(arguments, [arguments.model]) as (url, _):
        report = plan(
            Subject(url, arguments.model, sentences, arguments.corpus, arguments.figure), judges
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
