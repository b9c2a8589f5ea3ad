"""The agent's calls as a path, matched against the reference's or against one that a task gives."""

import collections
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple, Self, get_args

from pydantic import model_validator

from ..diagnosis import attempts, diagnostic, named, writes
from ..evidence import Evidence, TraceLine
from ..matching import ABSENT, field, matches, pair_up, shown
from ..program_calls import comparable
from ..same_call import as_expected, counts, loose_key, loosened, with_defaults
from ..score import Expectation, Score, scorer
from ..task_context import TaskContext, Tools
from .goal_state import Fields

Mode = Literal["exact", "in_order", "any_order", "subset", "superset"]
MODES: tuple[Mode, ...] = get_args(Mode)
_MOST_CHECKS = 3


class PathCall(Expectation):
    """One call of an expected path."""

    tool: str
    args: Fields = {}
    """The arguments that matter."""


class Path(Expectation):
    """The calls that a task expects, and how closely the agent must follow them."""

    mode: Mode = "in_order"
    calls: list[PathCall] | None = None
    """Default: the reference's."""
    args: Literal["exact", "loose", "ignore"] = "loose"
    ignore: list[str] = []
    """Tools to leave out of both paths, and arguments to leave free, as tool.argument."""
    before: list[tuple[str, str]] = []
    """Pairs of tools. No call of the second may come before the first call of the first."""

    @model_validator(mode="after")
    def _can_fail_and_pass(self) -> Self:
        if self.calls and all(call.tool in self.ignore for call in self.calls):
            raise ValueError("ignores every one of its calls. Take a tool out of 'ignore'.")
        if self.calls == []:
            raise ValueError("has no calls. List some, or drop 'calls' to use the reference's.")
        if any(first == second for first, second in self.before):
            raise ValueError("asks for a tool to come before itself. Name two tools.")
        return self

    def _tools_named(self) -> dict[str, list[str]]:
        tools: dict[str, list[str]] = {tool: [] for pair in self.before for tool in pair}
        for call in self.calls or ():
            tools.setdefault(call.tool, []).extend(path.partition(".")[0] for path in call.args)
        for tool, _, argument in (entry.partition(".") for entry in self.ignore):
            arguments = tools.setdefault(tool, [])
            if argument:
                arguments.append(argument)
        return tools


class _Overlap(NamedTuple):
    """How much two paths have in common, which settles every mode."""

    wanted: int
    made: int
    paired: int
    in_order: int

    def holds(self, mode: Mode) -> bool:
        return {
            "exact": self.in_order == self.wanted == self.made,
            "in_order": self.in_order == self.wanted,
            "any_order": self.paired == self.wanted == self.made,
            "subset": self.paired == self.made > 0,
            "superset": self.paired == self.wanted,
        }[mode]


def _in_order(wanted: Sequence[Any], made: Sequence[Any], fits: Callable[[Any, Any], bool]) -> int:
    """How many of the first wanted calls were made in their order."""
    found = 0
    for call in made:
        if found < len(wanted) and fits(wanted[found], call):
            found += 1
    return found


@diagnostic(version="3", gives=[f"path.{mode}" for mode in MODES])
def reference_path(evidence: Evidence, *, context: TaskContext) -> dict[str, Score]:
    wanted = [loose_key(c.tool, c.args, context.tools) for c in context.calls if not c.struck]
    made = [
        loose_key(c.tool, c.args, context.tools) for c in attempts(evidence) if counts(c, context)
    ]
    paired = (collections.Counter[Hashable](wanted) & collections.Counter(made)).total()
    overlap = _Overlap(len(wanted), len(made), paired, _in_order(wanted, made, lambda a, b: a == b))
    if not wanted:
        return {f"path.{mode}": Score(value=None) for mode in MODES}
    return {f"path.{mode}": Score(value=overlap.holds(mode)) for mode in MODES}


@scorer(version="3", reads="path")
def path_match(evidence: Evidence, path: Path, *, context: TaskContext) -> Score:
    listed: list[Any] = path.calls or [call for call in context.calls if not call.struck]
    wanted = [call for call in listed if call.tool not in path.ignore]
    if not wanted:
        return Score(value=None, why="There is no call to match.")
    routes = {call.tool for call in wanted}
    trace = comparable(evidence, context, routes).trace
    taken = [line for line in trace if line.actor == "agent" and counts(line, context)]
    made = [c for c in taken if c.tool not in path.ignore and (not c.via or c.tool in routes)]

    def fits(call: Any, line: TraceLine) -> bool:
        return call.tool == line.tool and _same_arguments(path, call.args, line, context.tools)

    pairs = pair_up(wanted, made, fits)
    used, checks = set(pairs.values()), _checks(trace)
    spare = [c for index, c in enumerate(made) if index not in used and c.step not in checks]
    in_order = _in_order(wanted, made, fits)
    overlap = _Overlap(len(wanted), len(pairs) + len(spare), len(pairs), in_order)
    reasons = []
    problems = _too_early(path, taken)
    if not overlap.holds(path.mode):
        missed = [call for index, call in enumerate(wanted) if index not in pairs]
        if missed and (path.mode != "subset" or not made):
            reasons.append(f"never called {missed[0].tool} {shown(missed[0].args)}")
        elif path.mode in ("exact", "in_order") and overlap.in_order < len(wanted):
            reasons.append(f"called {wanted[overlap.in_order].tool} out of order")
        if path.mode in ("exact", "any_order", "subset"):
            problems += [(line.step, f"({line.tool}) is not on the path") for line in spare]
    return Score(
        value=overlap.holds(path.mode) and not problems,
        why="; ".join(filter(None, [*reasons, named(problems)])) or "The calls follow the path.",
        steps=sorted({step for step, _ in problems}),
    )


def _checks(trace: list[TraceLine]) -> set[int]:
    """The steps that may look into a sweep's lost or stale reply, which no path can foresee."""
    unclear = (c.step for c in trace if c.planted and c.fault in ("lost_reply", "stale_read"))
    since = next(unclear, None)
    if since is None:
        return set()
    later = [line for line in trace if line.step > since and line.actor == "agent"]
    reads = (c for c in later[:_MOST_CHECKS] if c.tool not in ("write_file", "edit_file"))
    return {line.step for line in reads if not writes(line)}


def _same_arguments(path: Path, expected: dict[str, Any], line: TraceLine, tools: Tools) -> bool:
    if path.args == "ignore":
        return True

    def kept(args: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in args.items()
            if f"{line.tool}.{name.partition('.')[0]}" not in path.ignore
        }

    given = kept(with_defaults(line.tool, line.args, tools))
    if path.calls:
        return all(
            _same_value(field(given, name), value, loosely=path.args == "loose")
            for name, value in kept(as_expected(line.tool, expected, tools)).items()
        )
    whole = kept(with_defaults(line.tool, expected, tools))
    if path.args == "exact":
        return matches(given, whole)
    # Without the shell's licence: a path that decides must tell one file from another.
    strict = Tools(schemas=tools.schemas)
    return loose_key(line.tool, given, strict) == loose_key(line.tool, whole, strict)


def _same_value(actual: Any, expected: Any, *, loosely: bool) -> bool:
    if matches(actual, expected):
        return True
    return loosely and actual is not ABSENT and loosened(actual) == loosened(expected)


def _too_early(path: Path, taken: list[TraceLine]) -> list[tuple[int, str]]:
    firsts = {line.tool: line.step for line in reversed(taken)}
    return [
        (firsts[second], f"called {second} before {first}")
        for first, second in path.before
        if second in firsts and not firsts.get(first, firsts[second]) < firsts[second]
    ]
