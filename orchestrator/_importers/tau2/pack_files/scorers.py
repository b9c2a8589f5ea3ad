"""τ²-bench's verdicts on the database, on what the agent said, and on how the episode ended."""

from collections.abc import Iterator
from typing import Any

from orchestrator.scorers import Evidence, Expectation, Score, scorer

MAX_STEPS = 200
MAX_ERRORS = 10
_NORMAL_ENDS = ("final_answer", "user_ended", "terminal_tool", "output_limit")
_ABSENT = object()


class Database(Expectation):
    changed: dict[str, dict[str, dict[str, Any] | None]] = {}
    """The records as the gold actions leave them. Null is one that they remove."""
    compared: bool = True
    """False where a task gives neither actions nor env_assertions: any database then matches."""


@scorer(version="1", reads="database")
def db_match(evidence: Evidence, database: Database) -> Score:
    if not database.compared:
        return Score(value=True, why="The task has no gold actions, so any database matches.")
    wrong: list[str] = []
    for name, first in evidence.first_state.items():
        merged = {**first, **database.changed.get(name, {})}
        expected = {key: record for key, record in merged.items() if record is not None}
        wrong += _differences(expected, evidence.last_state[name], name)
    if not wrong:
        return Score(value=True, why="The database is as the gold actions leave it.")
    more = f" and {len(wrong) - 8} more" if len(wrong) > 8 else ""
    return Score(value=False, why=f"Not as the gold actions leave it: {', '.join(wrong[:8])}{more}")


def _differences(expected: Any, found: Any, place: str) -> Iterator[str]:
    """List order and every digit count, as they do in τ²'s hash. So does the sign of zero."""
    if expected is found:
        return
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in {**expected, **found}:
            one, other = expected.get(key, _ABSENT), found.get(key, _ABSENT)
            if one is not other:
                yield from _differences(one, other, f"{place}/{key}")
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, (one, other) in enumerate(zip(expected, found, strict=True)):
            yield from _differences(one, other, f"{place}/{index}")
    elif expected != found or _spelling(expected) != _spelling(found):
        yield place


def _spelling(value: Any) -> str:
    """τ² loads 5 into a float field as 5.0, so those two are one value."""
    return f"{value:.0f}" if isinstance(value, float) and value.is_integer() else repr(value)


@scorer(version="1", reads="communicate_info")
def communicate_met(evidence: Evidence, infos: list[str]) -> Score:
    # Commas go from the messages alone, and word boundaries do not count.
    messages = [text.lower().replace(",", "") for text in evidence.said()]
    unsaid = [info for info in infos if not any(info.lower() in text for text in messages)]
    if unsaid:
        return Score(value=False, why=f"The agent never said: {'; '.join(unsaid)}")
    return Score(value=True, why="The agent said it all." if infos else "Nothing had to be said.")


@scorer(version="3")
def within_limits(evidence: Evidence) -> Score:
    # τ² counts calls of the domain's tools, and an agent program's own are none of those.
    calls = [
        line
        for line in evidence.trace
        if line.error_kind == "unknown_tool"
        or not (line.via or line.tool == "bash" or line.tool.startswith("program:"))
    ]
    failed = [line.step for line in calls if line.error is not None]
    if len(failed) >= MAX_ERRORS:
        why = f"{len(failed)} calls failed; τ² gives zero from {MAX_ERRORS}."
        return Score(value=False, why=why, steps=failed)
    # A step is a message: the user's opening, then each call or answer and the reply to it.
    spoken = sum(message.role == "user" for message in evidence.conversation)
    answers = spoken - 1 if spoken else len(evidence.said())
    steps = 1 + 2 * (sum(not line.batched for line in calls) + answers)
    if steps >= MAX_STEPS:
        return Score(value=False, why=f"It took {steps} steps; τ² gives zero from {MAX_STEPS}.")
    if evidence.stop_reason not in _NORMAL_ENDS:
        return Score(value=False, why=f"It was cut short by {evidence.stop_reason}.")
    return Score(value=True, why=f"It took {steps} steps, and {len(failed)} calls failed.")
