"""A task's tools and reference, as the scorers of an agent's path need them."""

import collections
import json
from datetime import datetime

from orchestrate_scorers.task_context import Call, TaskContext, Tools

from .format.pack_file import Task
from .format.sandbox import Shell
from .toolspec import ToolSpec


def tools(specs: dict[str, ToolSpec], shell: Shell | None) -> Tools:
    offered = [spec for spec in specs.values() if spec.actor == "agent"]
    told = json.dumps([[spec.description, spec.parameters] for spec in offered], ensure_ascii=False)
    shell_tools = shell.tools if shell else []
    return Tools(
        schemas={spec.name: spec.schema for spec in offered},
        text=told.replace("\\n", " "),
        terminal=frozenset(spec.name for spec in offered if spec.terminal),
        shell=frozenset(shell_tools),
        descriptions={spec.name: spec.description for spec in offered},
    )


def context(task: Task, offered: Tools) -> TaskContext:
    stopped = {
        (fault.tool, nth)
        for fault in task.faults
        if fault.kind in ("timeout", "rate_limit") and fault.rate is None
        for nth in fault.calls
    }
    steps = [step for step in task.reference if step.actor == "agent"]
    calls, made = [], collections.Counter[str]()
    for step in steps:
        if step.tool is not None:
            made[step.tool] += 1
            calls.append(Call(step.tool, step.args, (step.tool, made[step.tool]) in stopped))
    return TaskContext(
        tools=offered,
        calls=calls,
        words=[step.say for step in steps if step.say],
        required=(task.criteria.model_extra or {}).get("calls") or (),
        has_reference=task.has_reference,
        today=datetime.fromisoformat(task.now).date(),
    )
