"""Reads which program a call starts, and with what arguments."""

from __future__ import annotations

import os

from .activity import COST_OF_A_STRING
from .text import as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .caller import Caller
    from .seccomp import Call

LONGEST_PATH = 4096

_AT_FDCWD = 2**32 - 100
_FILE_TOOLS = ("sh", "head", "cat", "mkdir")


def program(call: Call, caller: Caller) -> bytes:
    """The path, as the caller would write it."""
    if call.name == "execve":
        return caller.string(call.arguments[0], LONGEST_PATH)
    path = caller.string(call.arguments[1], LONGEST_PATH)
    if call.descriptor == _AT_FDCWD or path.startswith(b"/"):
        return path
    return os.path.join(b"/proc/self/fd/%d" % call.descriptor, path).rstrip(b"/")


def real_name(path: bytes, caller: Caller) -> bytes:
    """Of a file that is started by its descriptor, or as the caller's own program."""
    if not path.startswith(b"/proc/self/"):
        return path
    try:
        return caller.link(os.fsdecode(path.removeprefix(b"/proc/self/")))
    except OSError:
        return path


def arguments(call: Call, caller: Caller, longest: int) -> Iterator[bytes]:
    at = call.arguments[1 if call.name == "execve" else 2]
    while at and (pointer := caller.words(at, 1)[0]):
        yield caller.string(pointer, longest)
        at += call.word


def describe(
    event: dict[str, Any], path: bytes, cwd: bytes, argv: Iterator[bytes], room: int
) -> None:
    """Fills in the event as it reads, so that it keeps what came before a failure."""
    file = os.path.join(cwd, path).replace(b"/./", b"/")
    for name, text in (("path", as_text(file)), ("cwd", as_text(cwd))):
        event[name] = text[:room]
        if len(text) > room:
            event["cut"] = True
    for text in map(as_text, argv):
        event["argv"].append(text[: max(room, 0)])
        if len(text) > room:
            event["cut"] = True
            return
        room -= len(text) + COST_OF_A_STRING


def is_file_tool(event: dict[str, Any]) -> bool:
    """Whether it is one of the system's own programs with which we read and write files."""
    path = event.get("path", "")
    try:
        return path.rpartition("/")[2] in _FILE_TOOLS and os.lstat(path).st_uid == 0
    except OSError:
        return False
