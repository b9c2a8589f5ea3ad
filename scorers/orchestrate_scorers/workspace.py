"""The workspace as evidence: its files before and after, and what hidden tests saw."""

import difflib
import hashlib
from dataclasses import KW_ONLY, dataclass

from pydantic import BaseModel

_BY_PRODUCTS = {".git", "__pycache__", ".pytest_cache"}
_LARGEST_DIFFED = 200_000


@dataclass(frozen=True)
class File:
    """A file or a symbolic link, as it was captured from the workspace."""

    data: bytes
    """For a link, its target."""
    _: KW_ONLY
    executable: bool = False
    link: bool = False

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


Files = dict[str, File]


class Observation(BaseModel):
    """What one hidden check printed. It is the agent's code that printed it."""

    name: str
    exit_code: int
    timed_out: bool = False
    stdout: str = ""
    stderr: str = ""
    run_again: bool = False
    """It first ran out of time on a busy machine, and this is its second run."""


def own_files(files: Files) -> Files:
    """Without what git and Python write by themselves."""
    return {path: file for path, file in files.items() if _BY_PRODUCTS.isdisjoint(path.split("/"))}


def changed_paths(first: Files, last: Files) -> list[str]:
    """Those added, changed or removed, but for what git and Python write by themselves."""
    first, last = own_files(first), own_files(last)
    return sorted(path for path in first.keys() | last.keys() if first.get(path) != last.get(path))


def digest(files: Files) -> str:
    whole = hashlib.sha256()
    for path, file in sorted(own_files(files).items()):
        whole.update(f"{path}\0{file.executable:d}{file.link:d}".encode())
        whole.update(hashlib.sha256(file.data).digest())
    return whole.hexdigest()


def unified_diff(first: Files, last: Files) -> str:
    # Comparing lines can take quadratic time, so there is one budget for the whole workspace.
    # A file that does not fit uses none of it, or one large file would hide all the others.
    budget = 8_000_000
    lines = []
    for path in changed_paths(first, last):
        before, after = first.get(path), last.get(path)
        name = path if path.isprintable() else ascii(path)
        lines.append(f"--- a/{name}" if before else "--- /dev/null")
        lines.append(f"+++ b/{name}" if after else "+++ /dev/null")
        old, new = _lines(before), _lines(after)
        cost = len(old) * len(new) + sum(len(line) + 1 for line in old + new)
        changes = ["(too large to compare)"]
        if cost <= budget:
            budget -= cost
            changes = list(difflib.unified_diff(old, new, lineterm=""))[2:]
        lines += changes or ["(an empty file, a new mode or new line ends)"]
    return "".join(line + "\n" for line in lines)


def _lines(file: File | None) -> list[str]:
    if file is None:
        return []
    if file.link:
        return [f"(a link to {file.text!a})"]
    if b"\0" in file.data or len(file.data) > _LARGEST_DIFFED:
        return [f"({len(file.data):,} bytes, SHA-256 {hashlib.sha256(file.data).hexdigest()[:12]})"]
    return file.text.splitlines()
