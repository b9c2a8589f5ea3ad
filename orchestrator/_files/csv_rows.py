"""A table, as a spreadsheet saves it. Every cell is text."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from orchestrator._errors import InputError

from .text import MAX_FILE_BYTES, read_text

MAX_CELLS = 4_000_000

_DELIMITERS = ",;\t"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_MOST_TITLE_ROWS = 20


class Row(NamedTuple):
    """A row's number in the spreadsheet, and its filled cells by their columns' positions."""

    number: int
    cells: dict[int, str]


@dataclass(frozen=True)
class Table:
    """A header, and the rows below it that are not empty."""

    path: Path
    delimiter: str
    header: Row
    rows: list[Row]

    def locate(self, row: Row, column: int | None = None) -> str:
        place = f"{self.path}, row {row.number}"
        if column is not None:
            place += f", column {_letters(column)}"
        if column in self.header.cells:
            place += f" ({self.header.cells[column][:80]})"
        return place


def read_table(path: Path, key: str) -> Table:
    """The header is the first row with a cell named `key`. That also tells the delimiter."""
    text, delimiters = read_text(path), _DELIMITERS
    if declared := _DECLARED.match(text):
        text, delimiters = text[declared.end() :], declared[1]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    if sum(map(text.count, delimiters + "\n")) > MAX_CELLS:
        raise InputError(f"{path}: holds over {MAX_CELLS:,} cells or separators. Split it.")
    headers = [(found, one) for one in delimiters if (found := _header_row(text, one, key))]
    if not headers:
        raise InputError(
            f"{path}, row 1: no column is named '{key}'. Start with a row of column names, "
            "separated by commas, semicolons or tabs."
        )
    number, delimiter = min(headers, key=lambda found: found[0])
    header, *rows = (row for row in _rows(path, text, delimiter) if row.number >= number)
    table = Table(path, delimiter, header, rows)
    for row in rows:
        if nameless := row.cells.keys() - header.cells.keys():
            raise InputError(
                f"{table.locate(row, min(nameless))}: the column has no name. Name it in row "
                f"{header.number}, or put quotes round an earlier cell that holds {delimiter!r}."
            )
    return table


def _header_row(text: str, delimiter: str, key: str) -> int | None:
    records = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    filled = ((n, cells) for n, cells in enumerate(records, start=1) if any(cells))
    for number, cells in itertools.islice(filled, _MOST_TITLE_ROWS):
        if any(cell.strip().lower() == key for cell in cells):
            return number
    return None


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    records = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(records, start=1):
            if filled := {at: cell.strip() for at, cell in enumerate(cells) if cell.strip()}:
                yield Row(number, filled)
    except csv.Error:
        raise InputError(
            f"{path}, row {number + 1}: a cell's quotes do not close at its end. Put quotes round "
            'the whole cell, and write each quote inside it twice, as "".'
        ) from None


def _letters(column: int) -> str:
    before = _letters(column // 26 - 1) if column >= 26 else ""
    return before + chr(ord("A") + column % 26)
