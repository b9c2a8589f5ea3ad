"""Finds the processes that carry out each of a model's calls."""

import collections
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from orchestrate_scorers.activity import Activity

from . import call_matching as rules
from .call_matching import Call, Command
from .processes import Process, ProcessTree

_Rule = Callable[[Call, Command], bool]

_SCRIPT_RULES = (rules.runs_as_script, rules.runs_a_string_of, rules.runs_inside_script)
RULES = (*_SCRIPT_RULES, rules.runs_directly, rules.is_named_in, rules.is_given_a_value)
"""Surest first. A call is held to the first rule that finds it a process."""


@dataclass(eq=False)
class Request:
    """A call of the model's, and the events between its request and its result."""

    step: int
    since: int
    until: int
    call: Call
    rule: _Rule | None = None
    processes: int = 0


class Owners:
    """The request that each process carries out, itself or as a descendant."""

    def __init__(self, activity: Sequence[Activity], tree: ProcessTree) -> None:
        self.of: dict[Process, Request] = {}
        self._claimed: set[Process] = set()
        self._activity, self._tree = activity, tree
        self._parsed = functools.cache(Command)
        self._alike = collections.defaultdict[tuple[Process | None, Command], list[int]](list)
        for process in tree.processes:
            for at in process.starts:
                self._alike[process.parent, self._command(at)].append(at)

    def match(self, rule: _Rule, at_event: list[list[Request]], seeking: set[Request]) -> None:
        """Gives these requests the processes that the rule finds for them."""
        if not seeking:
            return

        @functools.cache
        def is_habit(parent: Process | None, command: Command) -> bool:
            """A hook also runs around calls that are nothing like it."""
            return rule is not rules.runs_as_script and not all(
                self._tree.of_event[at] in self.of
                or any(rule(request.call, command) for request in at_event[at])
                for at in self._alike[parent, command]
            )

        for process in self._tree.processes:
            self._inherit(process)
            if process in self._claimed or (process in self.of and not process.orphaned):
                continue
            for at in process.starts:
                fitting = [
                    request
                    for request in at_event[at]
                    if request in seeking
                    and rule(request.call, self._command(at))
                    and self._can_carry_out(process, request, rule)
                ]
                if fitting and not is_habit(process.parent, self._command(at)):
                    # Equal calls that are made together get a process each.
                    self._claim(process, min(fitting, key=lambda r: r.processes), rule, at)
                    break
        for process in self._tree.processes:  # A claimed wrapper may have had earlier children.
            self._inherit(process)

    def _inherit(self, process: Process) -> None:
        if process.parent in self.of and process not in self._claimed:
            self.of[process] = self.of[process.parent]

    def _can_carry_out(self, process: Process, request: Request, rule: _Rule) -> bool:
        """A likeness of words is not enough for the child of a hook, which has its own script."""
        if rule in _SCRIPT_RULES:
            return True
        above = [(p, self._command(p.starts[-1])) for p in process.ancestors() if p.starts]
        if rule is rules.is_named_in and not (above and above[0][1].runs_unseen_script):
            return False
        recent = [command for ancestor, command in above if ancestor.first >= request.since]
        if rule is rules.is_given_a_value:
            return not recent
        return all(command.runs_unseen_script for command in recent)

    def _claim(self, process: Process, request: Request, rule: _Rule, at: int) -> None:
        request.rule = rule
        request.processes += 1
        command = self._command(at)
        wrappers = itertools.takewhile(
            lambda p: self._wraps(p, request, command), process.ancestors()
        )
        for each in (process, *wrappers):
            self._claimed.add(each)
            self.of[each] = request

    def _wraps(self, ancestor: Process, request: Request, command: Command) -> bool:
        """Whether it was started only to run this command."""
        if ancestor.first < request.since or ancestor in self._claimed:
            return False
        if not ancestor.starts:
            return ancestor.last < request.until
        own = self._command(ancestor.starts[-1])
        if own.runs_unseen_script:
            return ancestor.last < request.until
        return any(script in own.whole for script in command.bare_scripts)

    def _command(self, at: int) -> Command:
        return self._parsed(self._activity[at].argv, self._activity[at].cut)
