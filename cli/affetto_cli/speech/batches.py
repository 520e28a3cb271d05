"""`affetto say --batch` makes a file for each row of a table."""

import hashlib
import json
import logging
import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import Any

from affetto_cli.speaking import Take
from affetto_cli.speech.options import OPTIONS, number
from affetto_cli.targets import chosen_server, models_to_start
from affetto_client import Catalogue, Client
from affetto_client.choosing import model_for, needs
from affetto_spec.capabilities import split_voice
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.tables import Row, read_table

log = logging.getLogger(__name__)

JOURNAL = ".affetto-batch"
"""This file in the output folder lists what has been made, and from what."""
REQUIRED = "text", "output"


def say_batch(arguments: Namespace) -> None:
    if arguments.text is not None or arguments.subtitles:
        raise InvalidArgumentError("--batch takes its text and its subtitles' names from the table")
    if not (rows := list(read_table(arguments.batch, REQUIRED, lenient=True))):
        raise InvalidArgumentError(f"{arguments.batch} has no rows under its header")
    known = [*REQUIRED, *OPTIONS]
    if ignored := dict.fromkeys(name for row in rows for name in row if name not in known):
        names = ", ".join(map(repr, ignored))
        log.warning("Ignoring %s; the columns of a batch are %s", names, ", ".join(known))
    batch = _Batch(arguments)
    for row in rows:
        batch.plan(row)
    if batch.takes:
        batch.make()
    if batch.failed:
        lines = ", ".join(map(str, sorted(batch.failed)))
        raise AffettoError(f"{len(batch.failed)} of {len(rows)} rows failed, on lines {lines}")


class _Batch:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments, self._folder = arguments, (arguments.output or Path()).resolve()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._writers: dict[Path, Row] = {}
        self._models: set[str] = set()
        self._kinds: set[object] = set()
        """The requests for which `_models` has what a private server needs."""
        self.takes: list[tuple[Row, Take]] = []
        self.failed: list[int] = []

    @contextmanager
    def _alone(self, row: Row) -> Iterator[None]:
        """A row that fails is named, and the others go on."""
        try:
            yield
        except (AffettoError, OSError) as error:
            log.error("%s: %s", row.where, " ".join(str(error).split()))
            self.failed.append(row.number)

    def plan(self, row: Row) -> None:
        with self._alone(row):
            if row.problem:
                raise InvalidArgumentError(f"the row {row.problem}")
            given = {name: _cell(row, name) for name in OPTIONS if name in row}
            voice, emotion = split_voice(given.get("voice", ""))
            if emotion:
                given = {"emotion": emotion} | given | {"voice": voice}
            if given.keys() & {"emotion", "reference"}:  # Either replaces the command's own.
                given = {"emotion": None, "reference": None} | given
            for name in given.keys() & row.keys() & {"reference", "lexicon"}:
                given[name] = self._arguments.batch.parent / _path(row[name])
            given["output"] = self._claim(row, "output", ".wav")
            given["subtitles"] = self._claim(row, "subtitles", ".srt")
            take = Take.checked(
                row["text"], arguments := Namespace(**vars(self._arguments) | given)
            )
            if (kind := (take.model, *map(frozenset, needs(take.request)))) not in self._kinds:
                self._models.update(models_to_start(arguments, "speech", [take.request]))
                self._kinds.add(kind)
            self.takes.append((row, take))

    def _claim(self, row: Row, column: str, suffix: str) -> Path | None:
        if column not in row:
            return None
        name = _path(row[column])
        path = (self._folder / (name if name.suffix else f"{name}{suffix}")).resolve()
        if not path.is_relative_to(self._folder):
            raise InvalidArgumentError(
                f"its {column} is outside {self._folder}; choose that with -o"
            )
        if (first := self._writers.setdefault(path, row)) is not row:
            raise InvalidArgumentError(f"its {column} is also that of {first.where}")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def make(self) -> None:
        journal = self._folder / JOURNAL
        lines = journal.read_text().splitlines() if journal.exists() else []
        made = dict(line.split()[:2] for line in lines if len(line.split()) > 1)
        models, kept = list(self._models), 0
        with (
            chosen_server(self._arguments, models) as target,
            Client(**target.connection) as client,
        ):
            catalogue = client.voices()
            for at, (row, take) in enumerate(self.takes, 1):
                with self._alone(row):
                    assert take.file
                    _match_voice(take, catalogue)
                    model = take.model or model_for(catalogue["models"], "speech", take.request)
                    files = [path for path in (take.file.path, take.subtitles) if path]
                    names = [path.relative_to(self._folder).as_posix() for path in files]
                    key = _digest(names[0])
                    stamp = _digest([names, _sources(take, model, catalogue)])
                    if made.get(key) == stamp and all(map(Path.exists, files)):
                        kept += 1
                        continue
                    take.speak(client, model)
                    with journal.open("a") as file:
                        print(key, stamp, file=file)
                    log.info("%d of %d: %s", at, len(self.takes), take.file.path)
        if kept:
            log.info("%d of %d files were already made", kept, len(self.takes))


def _path(cell: str) -> Path:
    if "\0" in cell:
        raise InvalidArgumentError(f"{cell!r} is not a file's name")
    return Path(cell.replace("\\", "/"))


def _cell(row: Row, name: str) -> Any:
    cell = row[name]
    if name == "intensity" and re.fullmatch(r"\d,\d+", cell):
        if cell in ("0,1", "1,0") and len(row["text"].split()) == 2:
            raise InvalidArgumentError(
                f"intensity: {cell!r} may be one value or two; write {cell.replace(',', '.')!r} "
                f"or {cell.replace(',', ' ')!r}"
            )
        if cell != "1,1":
            return [number(cell)]
    try:
        return OPTIONS[name].parse(cell)
    except ArgumentTypeError as error:
        raise InvalidArgumentError(f"{name}: {error}") from None


def _match_voice(take: Take, catalogue: Catalogue) -> None:
    """A spreadsheet capitalises what is typed, but a cloned voice's name may have capitals too."""
    voices = {voice for model in catalogue["models"].values() for voice in model["voices"]}
    if (voice := take.options["voice"]) and voice not in voices:
        take.options["voice"] = {name.lower(): name for name in voices}.get(voice.lower(), voice)


def _sources(take: Take, model: str, catalogue: Catalogue) -> list[object]:
    """Return everything that decides a take's audio, here and on the server."""
    assert take.file
    entry: Any = catalogue["models"].get(model, {})
    clones = [entry.get("cloned", {}).get(voice) for voice in needs(take.request)[1]]
    served = model, entry.get("weights"), clones, catalogue.get("lexicon")
    return [take.request, astuple(take.file)[1:], served]


def _digest(value: object) -> str:
    def plain(data: bytes) -> str:
        return hashlib.sha256(data).hexdigest()

    return plain(json.dumps(value, default=plain, sort_keys=True).encode())[:20]
