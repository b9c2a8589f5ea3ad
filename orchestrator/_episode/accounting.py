"""Works out which of a model's calls, if any, accounts for each thing that a program did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.evidence import TraceLine

from . import call_matching
from .call_matching import Call, Command, Rule

_EXIT = "program:exit"
_RULES: tuple[Rule, ...] = (
    call_matching.runs_as_script,
    call_matching.runs_a_string_of,
    call_matching.runs_inside_script,
    call_matching.runs_directly,
    call_matching.is_named_in,
    call_matching.is_given_a_value,
)
"""Surest first. A call is held to the first rule that finds it a process."""


@dataclass(eq=False)
class _Request:
    """A call of the model's, and the events between its request and its result."""

    step: int
    since: int
    until: int
    call: Call
    processes: int = 0


def accounted(
    activity: Sequence[Activity], trace: Sequence[TraceLine], spans: Mapping[int, tuple[int, int]]
) -> list[Activity]:
    """The same events, with `step` and `asked` filled in.

    `spans` gives, for a step, how many events there were at its request and at its result.
    """
    requests = [
        _Request(line.step, *spans[line.step], Call(line.args))
        for line in trace
        if line.step in spans and line.tool != _EXIT
    ]
    waiting: list[list[_Request]] = [[] for _ in activity]
    for request in requests:
        for at in range(request.since, min(request.until, len(activity))):
            waiting[at].append(request)
    causes: dict[int, int] = {}
    for rule in _RULES:
        unmatched = {request for request in requests if not request.processes}
        owners: dict[int, int] = {}
        for at, event in enumerate(activity):
            chain = (event.pid, *event.parents)
            step = causes.get(at) or next((owners[pid] for pid in chain if pid in owners), None)
            if step is None and event.kind == "exec":
                command = Command(event)
                if fits := [r for r in waiting[at] if r in unmatched and rule(r.call, command)]:
                    request = min(fits, key=lambda request: request.processes)
                    request.processes += 1
                    step = request.step
            if step is not None:
                causes[at] = owners[event.pid] = step

    def step_at(at: int) -> int | None:
        if waiting[at]:
            return max(waiting[at], key=lambda request: request.since).step
        return next((r.step for r in requests if r.since > at), trace[-1].step if trace else None)

    return [
        event.model_copy(update={"step": causes.get(at) or step_at(at), "asked": at in causes})
        for at, event in enumerate(activity)
    ]
