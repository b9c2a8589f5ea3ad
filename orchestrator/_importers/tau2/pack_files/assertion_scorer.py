"""τ²-bench's ENV_ASSERTION verdict: the world's own checks, run on the last state."""

from typing import Any

from orchestrator.scorers import Evidence, Expectation, Score, scorer
from orchestrator.world import State, ToolError

from . import world

NOW = "2026-01-01T09:00:00"
"""The clock of every imported task."""


class Assertion(Expectation):
    func_name: str
    arguments: dict[str, Any] = {}
    assert_value: bool = True
    message: str = ""


@scorer(version="1", reads="env_assertions")
def env_assertions_met(evidence: Evidence, assertions: list[Assertion]) -> Score:
    unmet = [a.message or a.func_name for a in assertions if not _holds(a, evidence)]
    if unmet:
        return Score(value=False, why=f"Not met: {'; '.join(unmet)}")
    return Score(value=True, why="Every assertion holds.")


def _holds(assertion: Assertion, evidence: Evidence) -> bool:
    check = getattr(world, assertion.func_name)
    try:
        answer = check(State(evidence.last_state, now=NOW), **assertion.arguments)
    except ToolError:  # such as a record that the agent never made
        return False
    if not isinstance(answer, bool):
        raise TypeError(f"{assertion.func_name} must return True or False, not {answer!r}")
    return answer == assertion.assert_value
