"""Tasks from a CSV file: a row is a task, and a column's name is a dotted path into it."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator._errors import InputError, suggest
from orchestrator._files import BadSyntax, Document, Place
from orchestrator._files.csv_rows import Row, Table, read_table
from orchestrator._files.syntax import MAX_DEPTH, TOO_DEEP

from .contents import PackContents
from .format.pack_file import Task
from .task_cells import Shape, cell_value, task_shape

SUFFIXES = (".csv", ".tsv")

_REWARD_BASIS = ("criteria", "reward_basis")
# Below these, the format's own keys are dotted paths.
_FIELDS = re.compile(
    r"criteria\.(?:goal_state\.(?:records|added)\.[^.]+\.[^.]+|(?:path\.)?calls\.\d+\.args)\."
)


@dataclass(frozen=True)
class _Column:
    """Where in a task a column's cells go, and what they may hold."""

    place: Place
    shape: Shape
    is_argument: bool = False


@dataclass(frozen=True)
class _Cell:
    """A cell's value, with its column's position."""

    value: Any
    column: int


def read_tasks(path: Path, pack: PackContents) -> Document:
    table = read_table(path, key="id")
    columns = _columns(table, task_shape(pack.available_scorers.values()))
    tools = {name: Shape.of([(tool.schema, {})]) for name, tool in pack.tools.items()}
    rows = [row for row in table.rows if row.cells.keys() & columns.keys()]
    tasks, sources = [], []
    for row in rows:
        sources.append({column.place: at for at, column in columns.items() if at not in row.cells})
        tasks.append(
            _gathered(_cells(table, row, _with_tools(columns, row, tools)), (), sources[-1])
        )

    def locate(place: Place) -> str:
        if not place:
            return str(path)
        index = int(place[0])
        return table.locate(rows[index], _column_of(place[1:], sources[index], rows[index]))

    return Document(tasks, locate)


def _columns(table: Table, task: Shape) -> dict[int, _Column]:
    columns: dict[int, _Column] = {}
    taken: dict[Place, int] = {}
    for at, name in table.header.cells.items():
        if name.startswith("#"):
            continue
        try:
            columns[at] = _column(name, task)
            if taken.setdefault(columns[at].place, at) != at:
                raise BadSyntax(1, "another column has this name. Keep one.")
        except BadSyntax as problem:
            raise InputError(f"{table.locate(table.header, at)}: {problem}") from None
    return columns


def _column(name: str, shape: Shape) -> _Column:
    if name.count(".") + name.count("[") >= MAX_DEPTH:
        raise BadSyntax(1, TOO_DEEP)
    keys, inner = [], shape
    for key in re.sub(r"\[(\d+)\]", r".\1", name).split("."):
        keys.append(inner.spelt(key.strip()))
        inner = inner.item() if inner.types == {"array"} else inner.field(keys[-1])
    if keys[0] not in Task.model_fields:
        sections = [f"criteria.{section}" for section in ("reward_basis", *(shape.sections or ()))]
        fix = suggest(keys[0], [*Task.model_fields, *sections])
        raise BadSyntax(1, f"a task has no such key. {fix} To keep notes, start the name with #.")
    if not all(keys):
        raise BadSyntax(1, "a part of the name is empty. Remove the spare dot.")
    if fields := _FIELDS.match(dotted := ".".join(keys)):
        path, dollar, operator = dotted[fields.end() :].partition(".$")
        keys = [*fields[0].split(".")[:-1], path, *(["$" + operator] if dollar else [])]
    return _Column(*_walked(keys, shape))


def _walked(keys: list[str], shape: Shape) -> tuple[Place, Shape]:
    place: list[str | int] = []
    for key in keys:
        if shape.types == {"array"} and not key.startswith("$"):
            if not re.fullmatch(r"[0-9]{1,6}", key):
                raise BadSyntax(
                    1, f"{place[-1]} is a list. Number its entries, as in {place[-1]}.0.{key}."
                )
            place.append(int(key))
            shape = shape.item()
        else:
            place.append(key)
            shape = shape.field(key)
    return tuple(place), shape


def _with_tools(
    columns: dict[int, _Column], row: Row, tools: dict[str, Shape]
) -> dict[int, _Column]:
    """An argument's column takes its type from the tool that this row names beside it."""
    texts = {column.place: row.cells.get(at, "") for at, column in columns.items()}
    typed = dict(columns)
    for at, column in columns.items():
        if "args" not in column.place[:-1]:
            continue
        depth = column.place.index("args")
        call, keys = column.place[:depth], [str(key) for key in column.place[depth + 1 :]]
        tool = tools.get(texts.get((*call, "tool"), ""), Shape())
        with contextlib.suppress(BadSyntax):  # The check of the call says what is wrong.
            place, shape = _walked(".".join(keys).split("."), tool)
            if "." in keys[0]:
                place = tuple(keys)
            typed[at] = _Column((*call, "args", *place), shape, is_argument=True)
    return typed


def _cells(table: Table, row: Row, columns: dict[int, _Column]) -> dict[Any, Any]:
    """The row's cells, nested by their places."""
    nested: dict[Any, Any] = {}
    for at in sorted(row.cells.keys() & columns.keys(), key=lambda at: len(columns[at].place)):
        column, text = columns[at], row.cells[at]
        if column.place == _REWARD_BASIS and not text.startswith(("[", "- ")):
            text = re.sub(r"[,;\s]+", "\n", text)
        holder = nested
        for key in column.place[:-1]:
            holder = holder.setdefault(key, {})
            if isinstance(holder, _Cell):
                whole = table.header.cells[holder.column]
                problem = f"the column {whole} gives all of this already. Fill in one of the two."
                raise InputError(f"{table.locate(row, at)}: {problem}")
        try:
            value = cell_value(text, column.shape, table.delimiter, is_argument=column.is_argument)
        except BadSyntax as problem:
            raise InputError(f"{table.locate(row, at)}: {problem}") from None
        holder[column.place[-1]] = _Cell(value, at)
    return nested


def _gathered(nested: Any, place: Place, sources: dict[Place, int]) -> Any:
    """Numbered entries become a list, with no gaps. `sources` gets the column of each place."""
    if isinstance(nested, _Cell):
        sources[place] = nested.column
        return nested.value
    if all(isinstance(key, int) for key in nested):
        entries = enumerate(sorted(nested))
        return [_gathered(nested[key], (*place, index), sources) for index, key in entries]
    return {str(key): _gathered(inner, (*place, key), sources) for key, inner in nested.items()}


def _column_of(place: Place, sources: dict[Place, int], row: Row) -> int | None:
    """The column that holds the place or a part of it: a filled one, if there is any."""
    shared = [
        at for known, at in sources.items() if place and known[: len(place)] == place[: len(known)]
    ]
    return min(shared, key=lambda at: at not in row.cells, default=None)
