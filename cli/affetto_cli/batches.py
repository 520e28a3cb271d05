"""`affetto say --batch` makes a file for each row of a table."""

import hashlib
import json
import logging
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from affetto_cli.speaking import speak_into
from affetto_cli.targets import chosen_server, models_to_start
from affetto_client import Client
from affetto_client.audio import check_output
from affetto_client.choosing import model_for
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.tables import Row, read_table

log = logging.getLogger(__name__)

JOURNAL = ".affetto-batch"
"""This file in the output folder lists what has been made, and from what."""


@dataclass(frozen=True)
class _Job:
    where: str
    text: str
    options: dict[str, Any]
    output: Path
    stamp: str


def say_batch(arguments: Namespace, options: Mapping[str, Any]) -> None:
    if arguments.text is not None or arguments.subtitles:
        raise InvalidArgumentError("--batch takes its text from the table, and writes no subtitles")
    folder: Path = arguments.output or Path()
    if not (rows := list(read_table(arguments.batch, ("text", "output"), lenient=True))):
        raise InvalidArgumentError(f"{arguments.batch} has no rows under its header")
    folder.mkdir(parents=True, exist_ok=True)
    journal, jobs, failed = folder / JOURNAL, dict[Path, _Job](), list[str]()
    made = dict(line.split()[:2] for line in _lines(journal) if len(line.split()) > 1)

    def fail(where: str, error: object) -> None:
        log.error("%s: %s", where, " ".join(str(error).split()))
        failed.append(where.rpartition(" ")[2])

    for row in rows:
        try:
            job = _job(row, folder, {**options, "output_rate": arguments.output_rate}, arguments)
            if (first := jobs.setdefault(job.output, job)) is not job:
                raise InvalidArgumentError(f"its output is also that of {first.where}")
        except (InvalidArgumentError, OSError) as error:
            fail(row.where, error)
    left = [
        j
        for j in jobs.values()
        if not (j.output.exists() and made.get(_digest(j.output)) == j.stamp)
    ]
    if len(left) < len(jobs):
        log.info("%d of %d files are already made", len(jobs) - len(left), len(jobs))
    if left:
        asked = [job.options | {"text": job.text} for job in left]
        with (
            chosen_server(arguments, models_to_start(arguments, "speech", asked)) as target,
            Client(**target.connection) as client,
        ):
            models = client.voices()["models"]
            for number, (job, request) in enumerate(zip(left, asked, strict=True), 1):
                try:
                    model = arguments.model or model_for(models, "speech", request)
                    speak_into(job.output, client, job.text, model, job.options)
                except (AffettoError, OSError) as error:
                    fail(job.where, error)
                    continue
                with journal.open("a") as file:
                    print(_digest(job.output), job.stamp, file=file)
                log.info("%d of %d: %s", number, len(left), job.output)
    if failed:
        lines = ", ".join(sorted(failed, key=int))
        raise AffettoError(f"{len(failed)} of {len(rows)} rows failed, on lines {lines}")


def _lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:20]


def _job(row: Row, folder: Path, options: dict[str, Any], arguments: Namespace) -> _Job:
    if row.problem:
        raise InvalidArgumentError(f"the row {row.problem}")
    name = Path(row["output"].replace("\\", "/"))
    output = (folder / (name if name.suffix else name.with_suffix(".wav"))).resolve()
    if not output.is_relative_to(folder.resolve()):
        raise InvalidArgumentError(f"its output is outside {folder.resolve()}; choose that with -o")
    output.parent.mkdir(parents=True, exist_ok=True)
    check_output(output)
    options |= {name: row[name].lower() for name in ("voice", "emotion") if name in row}
    stamp = _digest(
        [row["text"], options, arguments.model, arguments.checkpoint, arguments.voice_folder]
    )
    return _Job(row.where, row["text"], options, output, stamp)
