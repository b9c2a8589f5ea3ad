"""τ²-bench's ACTION verdict: each gold action was called."""

from typing import Any

from orchestrator.scorers import Evidence, Expectation, Score, TraceLine, scorer


class GoldAction(Expectation):
    name: str
    arguments: dict[str, Any]
    compare_args: list[str] | None = None


@scorer(version="1", reads="gold_actions")
def actions_met(evidence: Evidence, actions: list[GoldAction]) -> Score:
    missed = [a.name for a in actions if not any(_matches(a, line) for line in evidence.trace)]
    if missed:
        return Score(value=False, why=f"No call matches: {', '.join(missed)}")
    return Score(value=True, why="Every gold action was called.")


def _matches(action: GoldAction, line: TraceLine) -> bool:
    """As in τ², a failed call counts, and by default only the arguments that it gave are compared."""
    if line.tool != action.name or not isinstance(line.args, dict):
        return False
    names = line.args if action.compare_args is None else action.compare_args
    given, gold = ({n: a[n] for n in names if n in a} for a in (line.args, action.arguments))
    return given == gold
