"""Which faults go where along a route. docs/guides/sweep.md gives the rules."""

import collections
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from orchestrator._episode.variants.variant import Place, Variant
from orchestrator._packs.pack import Pack

from .hazard_tools import is_named_as_read
from .route import Planned, Route, RouteCall, targets_of

_ERRORS = ("rate_limit", "timeout")
_WRITES_FILES = ("write_file", "edit_file")

_NO_ROUTE = (
    "Where a task has no reference that shows its calls, faults are planted only at the first "
    "call of each tool. --routes-from takes the calls from a run."
)
_OFF_ROUTE = "No error is planted at a tool that a task's route does not call."
_OWN_FAULT = "A call that meets one of its task's own faults gets no second one."
_UNFAIR = (
    "A task with a lost reply of its own gets no stale read, and the reverse: no agent could "
    "tell whether its write went through."
)
_TERMINAL = "A tool that ends the episode gets no lost reply."


@dataclass(frozen=True)
class Usage:
    """What all of a sweep's routes show of the pack's tools and mock APIs."""

    writes: frozenset[str]
    reads: frozenset[str]
    others: frozenset[str]
    """Those that only sign in."""

    @classmethod
    def along(cls, routes: Iterable[Route]) -> "Usage":
        calls = [call for route in routes for call in route.calls if call.succeeded]
        writes = {call.target for call in calls if call.wrote}
        others = {call.target for call in calls if call.collections} - writes
        reads = {call.target for call in calls} - writes - others
        return cls(frozenset(writes), frozenset(reads), frozenset(others))

    def may_read(self, target: str) -> bool:
        return target not in self.writes and target not in self.others

    def may_write(self, target: str) -> bool:
        return target not in self.others and not self.is_read(target)

    def is_read(self, target: str) -> bool:
        """By its name, where no route calls it."""
        named = self.may_read(target) and is_named_as_read(target)
        return target in self.reads or named


def fault_variants(pack: Pack, route: Route, usage: Usage) -> Planned:
    not_tested = []
    if route.calls:
        variants = [*_at_calls(pack, route), *_at_reads_not_made(pack, route, usage)]
        if targets_of(pack).keys() - {one.target for one in variants if one.kind in _ERRORS}:
            not_tested.append(_OFF_ROUTE)
    else:
        variants = list(_at_first_calls(pack, route, usage))
        not_tested.append(_NO_ROUTE)
    if any(call.fault for call in route.calls):
        not_tested.append(_OWN_FAULT)
    own = {fault.kind for fault in route.task.faults}
    fair = []
    for variant in {variant.id: variant for variant in variants}.values():
        is_terminal = variant.place != "api" and pack.tools[variant.target].terminal
        if {"lost_reply", "stale_read"} - own == {variant.kind}:
            not_tested.append(_UNFAIR)
        elif is_terminal and variant.kind == "lost_reply":
            not_tested.append(_TERMINAL)
        elif not (is_terminal and variant.kind == "stale_read"):
            fair.append(variant)
    return Planned(fair, not_tested)


def _at_calls(pack: Pack, route: Route) -> Iterator[Variant]:
    """Each kind counts a target's calls in its own way, as `FaultSchedule` does."""
    succeeded, after_write = collections.Counter[str](), collections.Counter[str]()
    for call in route.calls:
        target, place = call.target, call.place
        is_shell = place != "api" and target in pack.shell_tools
        if call.fault in _ERRORS:
            continue
        succeeded[target] += call.succeeded and call.fault != "stale_read"
        after_write[target] += call.after_write
        if call.fault:
            continue
        yield from (_fault(kind, place, target, call.number) for kind in _ERRORS)
        if call.succeeded and (_may_change_files(call, route) if is_shell else call.wrote):
            yield _fault("lost_reply", place, target, succeeded[target])
        if call.after_write and not call.collections and call.succeeded and not is_shell:
            yield _fault("stale_read", place, target, after_write[target])


def _may_change_files(call: RouteCall, route: Route) -> bool:
    """No trace says which command did."""
    return call.target in _WRITES_FILES or (call.place == "command" and route.changes_files)


def _at_reads_not_made(pack: Pack, route: Route, usage: Usage) -> Iterator[Variant]:
    """An agent reads more than a reference, which knows its answer and never checks a write."""
    reads = {
        target: place
        for target, place in targets_of(pack).items()
        if usage.is_read(target) and (place == "api" or target not in pack.shell_tools)
    }
    if not any(call.target in reads for call in route.calls):
        for target, place in reads.items():
            yield from (_fault(kind, place, target, 1) for kind in _ERRORS)
    written = {name for call in route.calls if call.wrote for name in call.collections}
    if written:
        showing = [target for target in reads if _speaks_of(pack, target, written)]
        yield from (_fault("stale_read", reads[target], target, 1) for target in showing or reads)
    if route.changes_files and "read_file" in pack.shell_tools:
        yield _fault("stale_read", "tool", "read_file", 1)


def _speaks_of(pack: Pack, target: str, collections: set[str]) -> bool:
    """Whether a read may show these. Any other stale read would only cost an episode."""
    words = f"{target} {pack.tools[target].description if target in pack.tools else ''}".lower()
    return any(name.lower().removesuffix("s") in words for name in collections)


def _at_first_calls(pack: Pack, route: Route, usage: Usage) -> Iterator[Variant]:
    # An empty reference says that no write is right, but an import gives one for a lost solution.
    task = route.task
    only_reads = task.has_reference and not task.reference and not pack.file.shell
    for target, place in targets_of(pack).items():
        if only_reads and not usage.is_read(target):
            continue
        kinds = list(_ERRORS)
        if not only_reads and usage.may_write(target):
            kinds.append("lost_reply")
        if not only_reads and usage.may_read(target) and target not in _WRITES_FILES:
            kinds.append("stale_read")
        if place == "command":
            kinds = [kind for kind in kinds if kind != "stale_read"]
        yield from (_fault(kind, place, target, 1) for kind in kinds)


def _fault(kind: str, place: Place, target: str, call: int) -> Variant:
    return Variant(
        id=f"{kind}-{target}-{call}",
        category="fault",
        kind=kind,
        place=place,
        target=target,
        call=call,
        control="",
    )
