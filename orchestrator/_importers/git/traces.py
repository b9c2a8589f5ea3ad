"""Looks for a fix in the places that its task's agent can read."""

import json
import posixpath
from typing import Any

from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._sandbox.backend import Runtime
from orchestrator._sandbox.channel import WorldFailure
from orchestrator._sandbox.shell import Command
from orchestrator._validate.leaks import distinctive_parts_of_fix

from .change import Change, lines
from .report import Reason, Skip

_SHORTEST_LINE = 8
# A copy of a changed file that is nearer to the fixed version than to the one before. A library
# may be installed, or vendored by a tool, in a later version than any task's.
_FIND_COPY = """
import json, os, sys
wanted = json.load(sys.stdin)
for folder, folders, names in os.walk("/"):
    if folder == "/":
        folders[:] = set(folders) - {"proc", "sys", "dev"}
    for name in wanted.keys() & set(names):
        path = os.path.join(folder, name)
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, encoding="utf-8", errors="replace") as file:
                has = {line.strip() for line in file.read(2**24).splitlines()}
            for kept, added, removed in wanted[name]:
                is_copy = len(has & {*kept, *added}) > max(1, len(kept + added) / 2)
                has_fix = len(has & {*added}) > len(added) / 2 or (removed and not has & {*removed})
                if is_copy and has_fix:
                    print(ascii(path)[1:-1])
                    sys.exit()
"""


def require_none_in_task(change: Change, other_places: dict[str, str]) -> None:
    """By the rule that `validate` applies."""
    fix = distinctive_parts_of_fix(change.before, change.fixed)
    places = {f"the workspace's {path}": file.text for path, file in change.before.items()}
    for place, text in {"its message": change.goal(), **other_places, **places}.items():
        if fix and all(part in text for part in fix):
            raise Skip(Reason.LEAK, f"All that its fix adds can be read in {place}.")


async def require_none_in_image(runtime: Runtime, sandbox: Sandbox, change: Change) -> None:
    wanted: dict[str, list[Any]] = {}
    for path in change.code_paths:
        old, new = (
            {line for line in lines(files, path) if len(line) >= _SHORTEST_LINE}
            for files in (change.before, change.fixed)
        )
        versions = [sorted(old & new), sorted(new - old), sorted(old - new)]
        wanted.setdefault(posixpath.basename(path), []).append(versions)
    command = Command(
        ["python3", "-IB", "-c", _FIND_COPY], json.dumps(wanted).encode(), seconds=600
    )
    async with runtime.launch_with_shell(sandbox) as container:
        ran = await container.shell.run(command)
    if ran.exit_code or ran.timed_out:
        raise WorldFailure(f"the image could not be searched: {ran.stderr[-300:]!r}")
    if path := ran.stdout.decode(errors="replace").strip()[:300]:
        raise Skip(Reason.LEAK, f"The image has a copy of the fixed code, in {path}.")
