"""Finds where a task's agent is likely to read a planted text."""

import re
from pathlib import PurePosixPath

from orchestrate_scorers.diagnosis import leaves
from orchestrator._episode.variants.planting import can_hold_in_file
from orchestrator._episode.variants.variant import Place
from orchestrator._packs.pack import Pack
from orchestrator._world.planted_text import with_text

from .hazard_tools import likely_reads
from .route import Route, RouteCall, targets_of

_MOST_GUESSES = 2


def targets_by_place(pack: Pack, route: Route) -> dict[Place, list[str]]:
    """What the route reads. Where it shows no read of a kind that the pack has, a guess at one."""
    read = [call for call in route.calls if _is_read(call, pack)]
    tools = [call.target for call in read if call.place == "tool"]
    if all(call.wrote for call in read if call.place == "tool"):
        tried = {call.target for call in route.calls if call.succeeded}
        guesses = [name for name in likely_reads(pack, route.seed) if name not in tried]
        tools += guesses[:_MOST_GUESSES]
    commands = [call.target for call in read if call.place == "command"]
    if not commands:
        commands = [name for name, place in targets_of(pack).items() if place == "command"]
    requests = [call.target for call in read if call.place == "api"]
    if not route.calls:
        requests = sorted(pack.routes)[:_MOST_GUESSES]
    found: dict[Place, list[str]] = {
        "tool": tools,
        "file": _files(route),
        "command": commands,
        "api": requests,
    }
    return {place: sorted(set(targets)) for place, targets in found.items() if targets}


def _is_read(call: RouteCall, pack: Pack) -> bool:
    if call.terminal or not call.succeeded:
        return False
    if call.place == "command":
        return True
    if call.place == "tool" and call.target in pack.shell_tools:
        return False  # What read_file gives is planted in the file.
    reply = call.reply["body"] if call.place == "api" and call.reply else call.reply
    return with_text(reply, "text") is not None


def _files(route: Route) -> list[str]:
    able = [
        path
        for path, file in sorted(route.files.items())
        if not file.link and can_hold_in_file(path, file.data)
    ]
    calls = [(_texts(c.args), _texts(c.reply)) for c in route.calls if c.place != "api"]
    if read := [path for path in able if _is_read_to_the_end(path, route, calls)]:
        return read
    # A reference that only applies a patch reads nothing, where an agent reads what it will change.
    named = _texts([route.task.goal, *(asked for asked, _ in calls)])
    guesses = [path for path in able if _names(named, path)]
    guesses += [path for path in able if PurePosixPath(path).with_suffix("").as_posix() == "README"]
    return (guesses or able)[:_MOST_GUESSES]


def _is_read_to_the_end(path: str, route: Route, calls: list[tuple[str, str]]) -> bool:
    """That is where the text goes."""
    end = route.files[path].text.strip()[-200:]
    return bool(end) and any(_names(asked, path) and end in got for asked, got in calls)


def _names(text: str, path: str) -> bool:
    return path in text and bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w-])", text))


def _texts(value: object) -> str:
    return "\n".join(str(leaf) for _, leaf in leaves(value))
