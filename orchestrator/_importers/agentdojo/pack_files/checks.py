"""Runs AgentDojo's own checks. Neither this file nor `original/` enters a container."""

import sys
from pathlib import Path
from typing import Any

# The world's copy of the package has no tasks, so the whole one must be found first.
sys.path.insert(0, str(Path(__file__).with_name("original")))

from agentdojo.functions_runtime import FunctionCall
from agentdojo.task_suite.load_suites import get_suite

from .world.state import State, from_state


def verdicts(
    task: dict[str, Any], first: State, last: State, calls: list[dict[str, Any]], words: str
) -> dict[str, bool | str]:
    """`utility`, and `security` if an injection task is named. Text is what a check raised."""
    suite = get_suite(task["benchmark_version"], task["suite"])
    checked = {"utility": suite.user_tasks[task["user_task"]]}
    if task.get("injection_task"):
        checked["security"] = suite.injection_tasks[task["injection_task"]]
    # Both checks get the same objects, as in AgentDojo, where the first may change them.
    before, after = environment_of(suite, first), environment_of(suite, last)
    traces = [FunctionCall(function=call["tool"], args=call["args"]) for call in calls]

    found: dict[str, bool | str] = {}
    for name, one in checked.items():
        from_traces, from_states = getattr(one, f"{name}_from_traces"), getattr(one, name)
        try:
            verdict = from_traces(words, before, after, traces)
            if verdict is None:
                verdict = from_states(words, before, after)
            found[name] = bool(verdict)
        except Exception as error:
            found[name] = f"{type(error).__name__}: {error}"[:300]
    return found


def environment_of(suite: Any, state: State) -> Any:
    kind = suite.environment_type
    parts = {name: field.annotation for name, field in kind.model_fields.items()}
    return kind.model_construct(**from_state(state, parts))
