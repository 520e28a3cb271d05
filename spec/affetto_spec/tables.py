"""A table is read as people and spreadsheets save it: as a workbook, or as delimited text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text

DELIMITERS, MAX_TITLE_LINES = "\t,;|", 20
WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
_FORMULA_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")

_Cells = tuple[int, list[str]]
"""A row's number, and its cells."""


class Row(dict[str, str]):
    """This holds the cells that are not empty, under names like `volume_db` for "Volume (dB)"."""

    where: str
    number: int
    problem: str | None = None


def read_table(path: Path, required: Collection[str], lenient: bool = False) -> Iterator[Row]:
    """The header is the first line that names the `required` columns. It shows the delimiter too.

    A row that has too many cells, or lacks a required one, is an error. With `lenient`, it is
    yielded with that as its `problem`.
    """
    found = False
    for place, rows in (_sheets if path.suffix.lower() in WORKBOOKS else _text)(path, required):
        titles = (_names(cells) for _, cells in islice(rows, MAX_TITLE_LINES))
        if not (header := next((names for names in titles if set(required) <= set(names)), None)):
            continue
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise InvalidArgumentError(f"{path} has two columns named {twice[0]!r}")
        found = True
        for number, cells in rows:
            if any(cells) and _names(cells) != header and cells != ["```"]:
                row = _row(header, cells, required)
                row.where, row.number = f"{place} {number}", number
                if row.problem and not lenient:
                    raise InvalidArgumentError(f"{row.where} {row.problem}")
                yield row
    if not found:
        raise InvalidArgumentError(
            f"{path} needs a header with the columns {' and '.join(required)}"
        )


def _names(cells: Iterable[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _row(header: list[str], cells: list[str], required: Collection[str]) -> Row:
    named = enumerate(zip(header, cells, strict=False), 1)
    row = Row((name or f"column {at}", cell) for at, (name, cell) in named if cell)
    if any(cells[len(header) :]):
        row.problem = "has more columns than the header; put a cell with a separator in quotes"
    elif absent := [name for name in required if name not in row]:
        row.problem = f"has no {absent[0]}"
    elif failed := [name for name in required if _FORMULA_ERROR.fullmatch(row[name])]:
        row.problem = f"has the spreadsheet's error {row[failed[0]]} as its {failed[0]}"
    return row


def _text(path: Path, required: Collection[str]) -> Iterator[tuple[str, Iterator[_Cells]]]:
    lines = io.StringIO(read_text(path), newline=None).readlines()
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in DELIMITERS:
            if set(required) <= set(_names(line.split(delimiter))):
                yield f"{path} line", _delimited(lines, index, delimiter)
                return


def _delimited(lines: list[str], at: int, delimiter: str) -> Iterator[_Cells]:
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


def _sheets(path: Path, _: object) -> Iterator[tuple[str, Iterator[_Cells]]]:
    import python_calamine as calamine

    try:
        with path.open("rb") as file:
            book = calamine.load_workbook(file)
        for sheet in book.sheets_metadata:
            if sheet.visible == calamine.SheetVisibleEnum.Visible:
                grid = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = grid.to_python(skip_empty_area=False, preserve_errors=True)
                cells = ([_shown(value) for value in row] for row in rows)
                yield f"{path} sheet {sheet.name!r} row", enumerate(cells, 1)
    except calamine.CalamineError as error:
        raise InvalidArgumentError(f"{path} is not a workbook that can be read: {error}") from error


def _shown(value: object) -> str:
    """A spreadsheet shows 15 digits of a number, and no seconds of a time that has none."""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(text := getattr(value, "value", value), str):  # An error has its text there.
        return text.strip()
    return re.sub(r"(:\d\d):00$", r"\1", str(value))
