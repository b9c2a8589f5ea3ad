"""τ²-bench's DB verdict, for a world that is not τ²'s own code."""

from collections.abc import Iterator
from typing import Any

from orchestrator.scorers import Evidence, Expectation, Score, scorer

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
