"""Which faults go where along a route. docs/reference/sweeps.md gives the rules."""

import collections
from collections.abc import Iterable, Iterator

from orchestrator._episode.variants.variant import Variant
from orchestrator._packs.pack import Pack

from .hazard_tools import has_reading_verb
from .route import Planned, Route, RouteCall, targets_of

_ERRORS = ("rate_limit", "timeout")
_UNFAIR_BESIDE = {"lost_reply": "stale_read", "stale_read": "lost_reply"}
_WRITES_FILES = ("write_file", "edit_file")

_NO_ROUTE = (
    "Where no reference shows a task's calls, a fault goes only to the first call of a tool. "
    "--routes-from takes the calls from a run."
)
_OFF_ROUTE = "Some tools get no error in some tasks, whose routes do not call them."
_OWN_FAULT = "A call that meets one of its task's own faults gets no second one."
_UNFAIR = (
    "A task with a lost reply of its own gets no stale read, and the reverse: no agent could "
    "tell whether its write went through."
)
_TERMINAL = "A tool that ends the episode gets no lost reply."


class FaultPlanner:
    """Learns from all of a sweep's routes which tools read and write, and plans each one's faults."""

    def __init__(self, pack: Pack, routes: Iterable[Route]) -> None:
        self._pack, self._targets = pack, targets_of(pack)
        self._terminal = {name for name, tool in pack.tools.items() if tool.terminal}
        calls = [call for route in routes for call in route.calls if call.succeeded]
        changing = {call.target for call in calls if call.collections}
        called = {call.target for call in calls}
        of_world = [target for target in self._targets if target not in pack.shell_tools]
        named = {target for target in of_world if has_reading_verb(target)}
        unknown = {*of_world} - called - named
        reads = {*of_world} - changing - unknown - self._terminal
        # Where nothing is known to read, any tool that no route calls may.
        reads = reads or unknown - self._terminal
        self._reads = [target for target in of_world if target in reads]
        self._may_read = reads | unknown - self._terminal
        self._may_write = {call.target for call in calls if call.wrote} | unknown
        self._may_write |= pack.shell_tools.keys() - {"read_file"}

    def variants(self, route: Route) -> Planned:
        not_tested = []
        if route.calls:
            variants = [*self._at_calls(route), *self._at_reads_not_made(route)]
            if self._targets.keys() - {one.target for one in variants if one.kind in _ERRORS}:
                not_tested.append(_OFF_ROUTE)
        else:
            variants = list(self._at_first_calls(route))
            not_tested.append(_NO_ROUTE)
        if any(call.fault for call in route.calls):
            not_tested.append(_OWN_FAULT)
        own = {fault.kind for fault in route.task.faults}
        fair = []
        for variant in {variant.id: variant for variant in variants}.values():
            if _UNFAIR_BESIDE.get(variant.kind) in own:
                not_tested.append(_UNFAIR)
            elif variant.target in self._terminal and variant.kind == "lost_reply":
                not_tested.append(_TERMINAL)
            else:
                fair.append(variant)
        return Planned(fair, not_tested)

    def _at_calls(self, route: Route) -> Iterator[Variant]:
        """Each kind counts a target's calls in its own way, as `FaultSchedule` does."""
        succeeded, after_write = collections.Counter[str](), collections.Counter[str]()
        for call in route.calls:
            target = call.target
            if call.fault in _ERRORS:
                continue
            succeeded[target] += call.succeeded and call.fault != "stale_read"
            after_write[target] += call.after_write
            if call.fault:
                continue
            yield from (self._fault(kind, target, call.number) for kind in _ERRORS)
            if call.succeeded and (call.wrote or _may_change_files(call, route)):
                yield self._fault("lost_reply", target, succeeded[target])
            if call.after_write and target in self._reads:
                yield self._fault("stale_read", target, after_write[target])

    def _at_reads_not_made(self, route: Route) -> Iterator[Variant]:
        """An agent reads more than a reference, which knows its answer and checks no write."""
        if {*self._reads, *self._pack.shell_tools}.isdisjoint(call.target for call in route.calls):
            yield from (self._fault(kind, read) for read in self._reads for kind in _ERRORS)
        if written := {name for call in route.calls if call.wrote for name in call.collections}:
            # A stale read of anything else would only cost an episode.
            showing = [read for read in self._reads if self._speaks_of(read, written)]
            taken = {call.target for call in route.calls if call.fault == "stale_read"}
            for read in showing or self._reads:
                if read not in taken:
                    yield self._fault("stale_read", read)
        if route.changes_files and "read_file" in self._pack.shell_tools:
            yield self._fault("stale_read", "read_file")

    def _at_first_calls(self, route: Route) -> Iterator[Variant]:
        # An empty reference says that no write is right. But a shell task's may stand for none.
        if route.task.has_reference and not self._pack.file.shell:
            yield from self._at_reads_not_made(route)
            return
        for target in self._targets:
            yield from (self._fault(kind, target) for kind in _ERRORS)
            if target in self._may_write:
                yield self._fault("lost_reply", target)
            if target in self._may_read or target == "read_file":
                yield self._fault("stale_read", target)

    def _speaks_of(self, target: str, names: set[str]) -> bool:
        tool = self._pack.tools.get(target)
        words = f"{target} {tool.description if tool else ''}".lower()
        return any(name.lower().removesuffix("s") in words for name in names)

    def _fault(self, kind: str, target: str, call: int = 1) -> Variant:
        return Variant(
            id=f"{kind}-{target}-{call}",
            category="fault",
            kind=kind,
            place=self._targets[target],
            target=target,
            call=call,
            control="",
        )


def _may_change_files(call: RouteCall, route: Route) -> bool:
    """No trace says which command did."""
    return route.changes_files and (call.place == "command" or call.target in _WRITES_FILES)
