"""Writes a run's JSON, in ways that a crash cannot leave misleading."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from orchestrator._files.writing import replacing, write_whole


def write_json(file: Path, text: str) -> None:
    write_whole(file, text.encode() + b"\n")


def write_lines(file: Path, lines: Iterable[dict[str, Any]]) -> None:
    with replacing(file) as out:
        out.writelines(map(_line, lines))


def append_lines(file: Path, lines: Iterable[dict[str, Any]]) -> None:
    with file.open("ab") as out:
        out.writelines(map(_line, lines))


def append(file: Path, line: BaseModel) -> None:
    append_lines(file, [line.model_dump()])


def _line(value: dict[str, Any]) -> bytes:
    # As ASCII, since some readers also end a line at U+2028.
    return json.dumps(value).encode() + b"\n"
