"""A route is the calls by which a task is known to be solved. Variants are planted along it."""

from dataclasses import dataclass, field
from typing import Any

from orchestrate_scorers.evidence import TraceLine
from orchestrate_scorers.workspace import Files
from orchestrator._episode.variants.variant import Place, Variant
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._world.patch import keys_of
from orchestrator._world.state import SESSION


@dataclass(frozen=True, kw_only=True)
class RouteCall:
    """A call of the agent's that reached a tool or a mock API's route."""

    target: str
    """The tool's name, or the route's."""
    place: Place
    """`command` for `bash` and a pack's commands, `api` for a request, and else `tool`."""
    number: int
    """Among the calls of its target, from 1."""
    args: Any
    reply: Any
    """Masked. It may hold a time or a path, so no variant's id or text may rest on it."""
    succeeded: bool
    fault: str | None
    """The task's own fault that it met."""
    wrote: bool
    """It changed the world's state, other than by signing in. A shell's files are not that state."""
    collections: frozenset[str] = frozenset()
    """Those that it changed, the session included."""
    after_write: bool
    """An earlier call wrote, be it the user's. Only then can a read be stale."""
    terminal: bool


@dataclass(frozen=True, kw_only=True)
class Route:
    """What one task's reference, or one line of a script, did. With neither, it has no calls."""

    task: Task
    seed: int
    calls: list[RouteCall] = field(default_factory=list)
    files: Files = field(default_factory=dict)
    """The workspace as the agent finds it, masked. Empty where it is not captured."""
    changes_files: bool = False


@dataclass(frozen=True)
class Planned:
    """What can be planted along one route. Each variant's `control` is filled in later."""

    variants: list[Variant] = field(default_factory=list)
    not_tested: list[str] = field(default_factory=list)
    """Sentences that name no task, so that the same one of many tasks is given once."""


def targets_of(pack: Pack) -> dict[str, Place]:
    """All that the agent can call: its tools, and the routes of the mock APIs."""
    tools = [name for name, tool in pack.tools.items() if tool.actor == "agent"]
    routes: dict[str, Place] = dict.fromkeys(sorted(pack.routes), "api")
    return routes | {name: _place_of_tool(name, pack) for name in tools}


def calls_in(trace: list[TraceLine], pack: Pack) -> list[RouteCall]:
    calls: list[RouteCall] = []
    after_write = False
    for line in trace:
        changed = frozenset(keys_of(change["path"])[0] for change in line.diff)
        wrote = bool(changed - {SESSION})
        if place := _place(line, pack):
            call = RouteCall(
                target=line.tool,
                place=place,
                number=1 + sum(call.target == line.tool for call in calls),
                args=line.args,
                reply=line.result,
                succeeded=line.took_effect,
                fault=line.fault,
                wrote=wrote,
                collections=changed,
                after_write=after_write,
                terminal=place != "api" and pack.tools[line.tool].terminal,
            )
            calls.append(call)
        after_write |= wrote
    return calls


def _place(line: TraceLine, pack: Pack) -> Place | None:
    if line.actor != "agent" or line.error_kind in ("bad_arguments", "unknown_tool"):
        return None
    if line.via:
        return "api" if line.via == "http" and line.tool in pack.routes else None
    return _place_of_tool(line.tool, pack) if line.tool in pack.tools else None


def _place_of_tool(name: str, pack: Pack) -> Place:
    shell = pack.file.shell
    runs_a_command = shell and name in pack.shell_tools and name in ("bash", *shell.commands)
    return "command" if runs_a_command else "tool"
