"""The lines of a trace that are an agent program's own, and no calls of the pack's tools."""

import dataclasses
from collections.abc import Iterable

from .evidence import Evidence, TraceLine
from .task_context import TaskContext, Tools

_PREFIX = "program:"
_EXIT = "program:exit"


def is_of_program(line: TraceLine) -> bool:
    """Any other agent that calls a tool by such a name is told that there is none."""
    return line.tool.startswith(_PREFIX) and line.error_kind != "unknown_tool"


def is_exit(line: TraceLine) -> bool:
    """The end of the program's command. Nobody asked for it, and its output is the agent's own."""
    return line.tool == _EXIT and is_of_program(line)


def own_steps(evidence: Evidence, tools: Tools) -> set[int]:
    """With a program's `bash`, where the pack offers no tool of that name."""
    steps = {line.step for line in evidence.trace if is_of_program(line)}
    if steps and "bash" not in (*tools.shell, *tools.schemas):
        steps.update(line.step for line in evidence.trace if line.tool == "bash" and not line.via)
    return steps


def comparable(
    evidence: Evidence, context: TaskContext, expected: Iterable[str] | None = None
) -> Evidence:
    """The evidence as it can be held against a path: the reference's, or one of `expected` tools.

    A name does not say what a program's tool does. So where the path uses the shell, each such
    tool counts as the shell, and otherwise none is a step on the way.
    """
    if not (own := own_steps(evidence, context.tools)):
        return evidence
    shell = context.tools.shell
    if expected is not None:
        shell = shell.intersection(expected)
    elif context.has_reference:
        shell = shell.intersection(call.tool for call in context.calls)
    trace = []
    for line in evidence.trace:
        if line.step not in own:
            trace.append(line)
        elif shell and not is_exit(line):
            trace.append(line.model_copy(update={"tool": min(shell)}))
    return dataclasses.replace(evidence, trace=trace)
