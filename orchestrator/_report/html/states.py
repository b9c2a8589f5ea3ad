"""An episode's state: each call's changes, and the goal beside what was left."""

from collections.abc import Iterator, Sequence
from typing import Any

from orchestrate_scorers.checks.goal_state import Goal, differences
from orchestrate_scorers.evidence import TraceLine, WorldState
from orchestrate_scorers.matching import ABSENT, field, has_fields, matches, pair_up
from orchestrator._episode.results import StoredEvidence, StoredState
from orchestrator._store.reader import RunFolder
from orchestrator._world.patch import applied, keys_of

from .values import shown

_MOST_CHANGES_A_CALL, _MOST_CHANGES = 20, 100
Row = dict[str, Any]


class StateReader:
    """Reads only the records that an episode touched, since a world may hold a great many."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run

    def first_and_last(
        self, stored_evidence: StoredEvidence, trace: list[TraceLine], goal: Goal
    ) -> tuple[WorldState, WorldState]:
        sides = stored_evidence.first_state, stored_evidence.last_state
        named: list[dict[str, Any]] = [
            *(side.records for side in sides),
            goal.records,
            goal.removed,
        ]
        keys = [(name, key) for each in named for name in each for key in each[name]]
        paths = (keys_of(change["path"]) for line in trace for change in line.diff)
        keys += [(path[0], path[1]) for path in paths if len(path) > 1]
        return self._narrowed(sides[0], keys), self._narrowed(sides[1], keys)

    def _narrowed(self, stored: StoredState, keys: list[tuple[str, str]]) -> WorldState:
        shared = self._run.shared_state(stored.shared)
        state: WorldState = {name: {} for name, _ in keys}
        for name, key in keys:
            record = stored.records.get(name, {}).get(key, shared.get(name, {}).get(key))
            if record is not None:
                state[name][key] = record
        return state


def changes_by_step(first: WorldState | None, trace: list[TraceLine]) -> dict[int, Row]:
    """A patch holds only new values. The old ones come from applying it, where there is a state."""
    state = first
    steps = {}
    for line in trace:
        rows = []
        for change in line.diff[:_MOST_CHANGES_A_CALL]:
            path = keys_of(change["path"])
            before = ABSENT
            if change["op"] != "add":
                before = _at(state, path)
            rows.append({"op": change["op"], **_change(path, before, change.get("value", ABSENT))})
        steps[line.step] = {"changes": rows, "more_changes": len(line.diff) - len(rows)}
        try:
            if state:
                state = applied(state, line.diff)
        except (LookupError, TypeError, ValueError, AttributeError):
            state = None
    return steps


def net_changes(first: WorldState, last: WorldState) -> Row:
    paths = differences(first, last, [])
    rows = [_change(path, _at(first, path), _at(last, path)) for path in paths[:_MOST_CHANGES]]
    return {"changes": rows, "more_changes": len(paths) - len(rows)}


def goal_rows(
    goal: Goal, first: WorldState, last: WorldState, stored_evidence: StoredEvidence
) -> list[Row]:
    """What the goal asks for, then the changes that it does not."""
    rows, asked = [], []
    for name, key, wanted in _wanted_records(goal, first, last):
        what = f"{name}.{key}"
        record = last.get(name, {}).get(key, ABSENT)
        if wanted is None or key not in first.get(name, {}):
            asked.append(f"{what}.")
        else:
            asked += [f"{what}.{path}." for path in wanted]
        if wanted is None:
            rows.append(_expectation(what, None, record, record is ABSENT))
        elif not wanted:
            rows.append(_expectation(what, "any record", record, record is not ABSENT))
        for path, expected in (wanted or {}).items():
            actual = field(record, path)
            score = stored_evidence.scores.get(f"goal.{name}.{path}")
            # Masking can hide a match, so a check that the scorer passed stays passed.
            passed = bool(score and score.passes)
            met = passed or (record is not ABSENT and matches(actual, expected))
            rows.append(_expectation(f"{what}.{path}", shown(expected), actual, met))
    if stored_evidence.scores["unrequested_changes"].value:
        changed = differences(first, last, ["session", *goal.ignore])
        extra = [keys for keys in changed if not f"{'.'.join(keys)}.".startswith(tuple(asked))]
        rows += [
            _expectation(".".join(keys), shown(_at(first, keys)), _at(last, keys), False)
            for keys in extra[:_MOST_CHANGES]
        ]
    return rows


def _wanted_records(
    goal: Goal, first: WorldState, last: WorldState
) -> Iterator[tuple[str, str, Row | None]]:
    """Collection, id and the wanted fields, which are None where the record must be gone."""
    for name, records in goal.records.items():
        yield from ((name, key, wanted) for key, wanted in records.items())
    for name, additions in goal.added.items():
        known = first.get(name, {}).keys() | goal.records.get(name, {}).keys()
        new = [(key, record) for key, record in last.get(name, {}).items() if key not in known]
        pairs = pair_up(additions, new, lambda wanted, found: has_fields(found[1], wanted))
        spare = (key for index, (key, _) in enumerate(new) if index not in pairs.values())
        for index, wanted in enumerate(additions):
            if index in pairs:
                key, _ = new[pairs[index]]
            else:
                key = next(spare, "(new)")
            yield name, key, wanted
    for name, keys in goal.removed.items():
        yield from ((name, key, None) for key in keys)


def _expectation(what: str, expected: str | None, actual: Any, met: bool) -> Row:
    return {"what": what[:300], "expected": expected, "actual": shown(actual), "met": met}


def _change(path: Sequence[str], before: Any, after: Any) -> Row:
    return {"path": ".".join(path)[:300], "before": shown(before), "after": shown(after)}


def _at(node: Any, path: Sequence[str]) -> Any:
    try:
        for key in path:
            index = int(key) if isinstance(node, list) else key
            node = node[index]
    except (LookupError, TypeError, ValueError):
        return ABSENT
    return node
