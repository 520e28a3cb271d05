"""A table is read as people and spreadsheets save it: with tabs, commas or semicolons."""

import csv
import io
from collections.abc import Collection, Iterator
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text

DELIMITERS, MAX_TITLE_LINES = "\t,;|", 20


class Row(dict[str, str]):
    """This holds the cells that are not empty, under their columns' names in lower case."""

    where: str
    problem: str | None = None


def read_table(path: Path, required: Collection[str], lenient: bool = False) -> Iterator[Row]:
    """The header is the first line that names the `required` columns. It shows the delimiter too.

    A row that has too many cells, or lacks a required one, is an error. With `lenient`, it is
    yielded with that as its `problem`.
    """
    lines = io.StringIO(read_text(path), newline=None).readlines()
    first, delimiter, header = _header(path, lines, required)
    for number, cells in _rows(lines, first + 1, delimiter):
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        row = Row((name, cell) for name, cell in zip(header, cells, strict=False) if cell and name)
        row.where = f"{path} line {number}"
        if any(cells[len(header) :]):
            row.problem = (
                f"has more columns than the header; put a cell with {delimiter!r} in quotes"
            )
        elif absent := [name for name in required if name not in row]:
            row.problem = f"has no {absent[0]}"
        if row.problem and not lenient:
            raise InvalidArgumentError(f"{row.where} {row.problem}")
        yield row


def _header(path: Path, lines: list[str], required: Collection[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in DELIMITERS:
            names = [name.strip().strip('"').strip().lower() for name in line.split(delimiter)]
            if set(required) <= set(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise InvalidArgumentError(f"{path} has two columns named {twice[0]!r}")
                return index, delimiter, names
    raise InvalidArgumentError(f"{path} needs a header with the columns {' and '.join(required)}")


def _rows(lines: list[str], at: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """A cell may start with a quotation mark that is speech, and not a spreadsheet's quoting."""
    while at < len(lines):
        rest = (lines[index] for index in range(at, len(lines)))
        rows = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            cells, length = next(rows), rows.line_num
        except csv.Error:
            cells, length = lines[at].split(delimiter), 1
        yield at + 1, [cell.strip() for cell in cells]
        at += length
