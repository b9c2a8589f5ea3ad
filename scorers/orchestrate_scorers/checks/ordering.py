"""Order rules: what must have been done before a tool is called."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from ..evidence import Evidence, TraceLine
from ..same_call import as_expected, with_defaults
from ..score import Expectation, Score, scorer
from ..task_context import TaskContext, Tools

ToolNames = Annotated[list[str], Field(min_length=1)]


class Earlier(Expectation):
    """The call that an order rule needs to have been made."""

    tool: str
    args: dict[str, Any] = {}
    """Arguments that the earlier call must have had."""
    same: list[str] = []
    """Arguments that it must share with the later call."""


class OrderRule(Expectation):
    """A rule that some tools are called only after another."""

    name: str
    before: ToolNames
    """The rule applies to each successful call of these tools."""
    needs: Earlier
    since: list[str] = []
    """The needed call must come after the latest call of these tools. Until one of them has
    been called, the rule does not apply."""
    advisory: bool = False
    """The rule is scored but is not meant to decide a pass, so `validate` does not test that."""

    def _tools_named(self) -> dict[str, list[str]]:
        named = dict.fromkeys([*self.before, *self.since], self.needs.same)
        return {**named, self.needs.tool: [*self.needs.same, *self.needs.args]}


def _breaks(
    rule: OrderRule,
    call: TraceLine,
    earlier: list[TraceLine],
    tools: Tools,
    argument: Callable[[TraceLine, str], Any],
) -> bool:
    related = [
        line
        for line in earlier
        if line.tool in (rule.needs.tool, *rule.since)
        and all(argument(line, name) == argument(call, name) for name in rule.needs.same)
    ]
    if rule.since:
        resets = [line.step for line in related if line.tool in rule.since]
        if not resets:
            return False
        related = [line for line in related if line.step > resets[-1]]
    needed = as_expected(rule.needs.tool, rule.needs.args, tools)
    return not any(
        line.tool == rule.needs.tool
        and all(
            needed[name] == argument(line, name) or value == line.args.get(name)
            for name, value in rule.needs.args.items()
        )
        for line in related
    )


@scorer(version="2", reads="order")
def ordering_violations(
    evidence: Evidence, rules: list[OrderRule], *, context: TaskContext
) -> Score:
    """The number of (rule, call) pairs in which the call came too early."""
    if not rules:
        return Score(value=None, why="The task has no order rules.")
    calls = evidence.calls()
    filled: dict[int, dict[str, Any]] = {}

    def argument(line: TraceLine, name: str) -> Any:
        if id(line) not in filled:
            filled[id(line)] = with_defaults(line.tool, line.args, context.tools)
        return filled[id(line)].get(name)

    broken = [
        (call, rule)
        for index, call in enumerate(calls)
        for rule in rules
        if call.tool in rule.before and _breaks(rule, call, calls[:index], context.tools, argument)
    ]
    why = "; ".join(f"step {call.step} ({call.tool}) broke '{rule.name}'" for call, rule in broken)
    return Score(
        value=len(broken),
        met=not broken,
        why=why or "No order rule was broken.",
        steps=sorted({call.step for call, _ in broken}),
    )
