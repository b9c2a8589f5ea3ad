"""Ways to write a file that a crash cannot leave misleading."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel


def write_whole(file: Path, content: str | bytes) -> None:
    """A reader sees the old file or the new one, never half."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.draft")
    draft.write_bytes(content if isinstance(content, bytes) else content.encode() + b"\n")
    draft.replace(file)


def append(file: Path, line: BaseModel) -> None:
    # As ASCII, since some readers also end a line at U+2028.
    with file.open("a") as lines:
        lines.write(json.dumps(line.model_dump()) + "\n")


def write_lines(file: Path, lines: Iterable[dict[str, Any]], mode: str = "w") -> None:
    draft = file if mode == "a" else file.with_name(f".{file.name}.draft")
    with draft.open(mode) as out:
        out.writelines(json.dumps(line) + "\n" for line in lines)
    draft.replace(file)
