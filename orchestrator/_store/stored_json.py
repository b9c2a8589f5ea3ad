"""Reads the JSON that a run wrote, which a crash, a copy or an editor may have damaged."""

import codecs
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import pydantic_core
from pydantic import BaseModel, ValidationError

from orchestrator._errors import InputError

M = TypeVar("M", bound=BaseModel)


def read_json(file: Path, model: type[M]) -> M:
    try:
        return parsed(file.read_bytes(), model)
    except (OSError, ValueError) as error:
        raise damaged(file, error) from None


def read_lines(
    file: Path,
    model: type[M],
    check: Callable[[M], None] = lambda _: None,
    only: Callable[[bytes], bool] = bool,
) -> Iterator[M]:
    """Nothing, where there is no file yet. `check` raises ValueError for a line that is wrong."""
    return (value for _, value in read_placed_lines(file, model, check, only))


def read_placed_lines(
    file: Path,
    model: type[M],
    check: Callable[[M], None],
    only: Callable[[bytes], bool] = bool,
) -> Iterator[tuple[int, M]]:
    """As `read_lines`, each with the offset of its line."""
    offset = 0
    try:
        with file.open("rb") as lines:
            for number, line in enumerate(lines, start=1):
                try:
                    if only(line) and not line.isspace():
                        check(value := parsed(line, model))
                        yield offset, value
                except ValueError as error:
                    # An unfinished last line was torn by a crash, or is being written now.
                    if line.endswith(b"\n"):
                        raise damaged(f"{file}, line {number}", error) from None
                offset += len(line)
    except FileNotFoundError:
        return
    except OSError as error:
        raise damaged(file, error) from None


def damaged(place: Any, why: Exception | str) -> InputError:
    if isinstance(why, ValidationError):
        first = why.errors()[0]
        why = ": ".join(filter(None, [".".join(map(str, first["loc"]))[:100], first["msg"]]))
    elif isinstance(why, OSError):
        why = why.strerror or why
    return InputError(f"{place}: is damaged ({why}). Restore it from a copy, or run again.")


def parsed(data: bytes, model: type[M]) -> M:
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"NaN" in data or b"Infinity" in data:
        pydantic_core.from_json(data, allow_inf_nan=False)
    # A later release may have added fields, even to parts that refuse them in a user's file.
    return model.model_validate_json(data, extra="ignore")
