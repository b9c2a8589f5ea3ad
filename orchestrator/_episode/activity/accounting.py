"""Works out which of a model's calls, if any, accounts for each thing that a program did.

The answer is inferred from texts and times. It is for a reader, and no score may rest on it.
"""

import bisect
import itertools
from collections.abc import Mapping, Sequence

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.evidence import TraceLine

from . import call_matching as rules
from .call_matching import Call
from .process_owners import RULES, Owners, Request
from .processes import Process, ProcessTree

_EXIT = "program:exit"
_LATE_BY_CALLS = 3


def accounted(
    activity: Sequence[Activity], trace: Sequence[TraceLine], spans: Mapping[int, tuple[int, int]]
) -> list[Activity]:
    """The same events, with `step` and `asked` filled in.

    `spans` gives, for a step, how many events there were at its request and at its result.
    """
    requests = [
        Request(line.step, *spans[line.step], Call(line.args))
        for line in trace
        if line.step in spans and line.tool != _EXIT and not line.via
    ]
    requests.sort(key=lambda request: request.since)
    open_at = _by_event([(r, range(r.since, r.until)) for r in requests], len(activity))
    tree = ProcessTree(activity)
    launches = _launches(activity, tree, open_at)
    tree.adopt_orphans(launches)

    owners = Owners(activity, tree)
    for rule in RULES:
        owners.match(rule, open_at, {request for request in requests if not request.rule})
    # A call that is sent to the background may start its command after it has answered.
    late_at = _by_event(_late_spans(requests, len(activity)), len(activity))
    owners.match(rules.runs_as_script, late_at, {r for r in requests if not r.rule})
    code = {request for request in requests if request.rule is rules.runs_a_string_of}
    owners.match(rules.runs_a_string_of, late_at, code)

    steps = _Steps(trace, requests, launches)
    events = []
    for at, event in enumerate(activity):
        owner = owners.of.get(tree.of_event[at])
        if owner and owner.since <= at and event.kind != "capped":
            events.append(event.model_copy(update={"step": owner.step, "asked": True}))
        else:
            step = steps.around(at, open_at[at])
            events.append(event.model_copy(update={"step": step, "asked": event.kind == "capped"}))
    return events


def _by_event(spans: list[tuple[Request, range]], count: int) -> list[list[Request]]:
    found: list[list[Request]] = [[] for _ in range(count)]
    for request, span in spans:
        for requests in found[span.start : span.stop]:
            requests.append(request)
    return found


def _late_spans(requests: list[Request], count: int) -> list[tuple[Request, range]]:
    ends = itertools.chain((r.until for r in requests[_LATE_BY_CALLS:]), itertools.repeat(count))
    return [(r, range(r.until, end)) for r, end in zip(requests, ends, strict=False)]


def _launches(
    activity: Sequence[Activity], tree: ProcessTree, open_at: list[list[Request]]
) -> list[Process]:
    """The first process of each run of the program's command."""
    talking = {[process, *process.ancestors()][-1] for process in tree.talkers}
    return [
        process
        for process in tree.processes
        if not process.parent
        and (
            activity[process.first].argv == activity[0].argv
            or (process in talking and not open_at[process.first])
        )
    ]


class _Steps:
    """Places what no request accounts for."""

    def __init__(
        self, trace: Sequence[TraceLine], requests: list[Request], launches: list[Process]
    ) -> None:
        self._sinces = [request.since for request in requests]
        steps = [request.step for request in reversed(requests)]
        # A subagent's calls are traced before the call that started it.
        self._first_steps = list(itertools.accumulate(steps, min))[::-1]
        self._launched = [process.first for process in launches]
        self._exits = [line.step for line in trace if line.tool == _EXIT]
        self._last = trace[-1].step if trace else None

    def around(self, at: int, open_now: list[Request]) -> int | None:
        """The innermost step that was under way, or else the next."""
        if open_now:
            return max(open_now, key=lambda request: request.since).step
        following = bisect.bisect(self._sinces, at)
        run = max(0, bisect.bisect(self._launched, at) - 1)
        steps = self._first_steps[following : following + 1]
        return min(steps + self._exits[run : run + 1], default=self._last)
