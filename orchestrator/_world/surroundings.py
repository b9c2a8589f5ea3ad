"""What the container looks like from inside, for the host to hold against what it asked for."""

from __future__ import annotations

import posix as os  # `os` is slow to import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_BYTES = 2**18


def described(files: list[str], folders: list[str]) -> dict[str, Any]:
    """Each file's text, and each folder's bytes, inodes and owner. What is missing is left out."""
    found: dict[str, Any] = {"files": {}, "folders": {}}
    for path in files:
        try:
            with open(path, "rb") as file:
                found["files"][path] = file.read(_MOST_BYTES).decode(errors="replace")
        except OSError:
            continue
    for path in folders:
        try:
            room, owner = os.statvfs(path), os.stat(path).st_uid
        except OSError:
            continue
        found["folders"][path] = [room.f_blocks * room.f_frsize, room.f_files, owner]
    return found
