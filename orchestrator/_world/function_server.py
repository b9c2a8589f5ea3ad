"""A process on the host that has a pack's dependencies, and runs functions of the pack's files."""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

from . import dependencies
from .limits import plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main() -> None:
    """Answers each line of JSON with one, until stdin closes."""
    root, packages, *source = sys.argv[1:]
    # A pack's print() or input() must not touch the channel.
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    dependencies.enter(source, packages)
    pack = sys.modules["orchestrate_pack"] = ModuleType("orchestrate_pack")
    pack.__path__ = [root]
    for line in requests:
        request = json.loads(line)
        try:
            reply = json.dumps({"result": plain(_run(pack, **request))})
        except (Exception, SystemExit) as error:
            reply = json.dumps(_failure(error, [root, request["file"], *source]))
        replies.write(reply.encode() + b"\n")
        replies.flush()


def _run(pack: ModuleType, file: str, function: str, args: list[Any], now: str) -> Any:
    path = Path(file)
    folder = next((one for one in pack.__path__ if path.is_relative_to(one)), None)
    if folder is None:
        pack.__path__.append(folder := str(path.parent))
    name = ".".join(path.relative_to(folder).with_suffix("").parts)
    module = importlib.import_module(f"{pack.__name__}.{name}")
    dependencies.pin(now, "host")
    return getattr(module, function)(*args)


def _failure(error: BaseException, own: list[str]) -> dict[str, Any]:
    """With the last line of the pack's own code that it passed through."""
    frames = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    places = [f"{file}, line {line}" for file, line in frames if file.startswith(tuple(own))]
    return {
        "kind": type(error).__name__,
        "message": str(error)[:2000],
        "place": places[-1] if places else None,
    }
