"""The goal state: what must have changed, and that nothing else did. Any route to it passes."""

import collections
import functools
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import AfterValidator

from ..argument_values import takes_times, with_times_normalised
from ..evidence import Evidence, TraceLine, WorldState
from ..matching import ABSENT, check_operators, field, matches, pair_up, shown
from ..score import Expectation, Score, scorer
from ..task_context import TaskContext

Fields = Annotated[dict[str, Any], AfterValidator(check_operators)]
Path = tuple[str, ...]


class Goal(Expectation):
    """The records that an episode must change, add and remove."""

    records: dict[str, dict[str, Fields]] = {}
    """Collection, id, then the fields that the record must end with."""
    added: dict[str, list[Fields]] = {}
    """Records that must be new, under any id."""
    removed: dict[str, list[str]] = {}
    ignore: list[str] = []
    """Dotted paths, with wildcards, that may change freely. `session` always may."""


class _Findings:
    """What is wrong with each part of the goal, and the changes that the goal asks for."""

    def __init__(self, context: TaskContext) -> None:
        self._context = context
        self.wrong: dict[str, list[str]] = collections.defaultdict(list)
        self.wrong_at: dict[str, list[Path]] = collections.defaultdict(list)
        self.asked_for: list[Path] = []

    def fits(self, actual: Any, expected: Any) -> bool:
        """A tool that takes a `datetime` stores it in a spelling of its own."""
        if matches(actual, expected):
            return True
        return self._has_times and matches(*map(with_times_normalised, (actual, expected)))

    @functools.cached_property
    def _has_times(self) -> bool:
        return takes_times(self._context.tools.schemas)

    def has_fields(self, fields: Fields, record: Any) -> bool:
        return all(self.fits(field(record, path), expected) for path, expected in fields.items())

    def check(self, name: str, holds: bool, problem: str, place: Path = ()) -> None:
        # A check that holds gets its entries too, since each entry becomes a score.
        score = f"goal.{name}"
        problems, places = self.wrong[score], self.wrong_at[score]
        if not holds:
            problems.append(problem)
            if place:
                places.append(place)


@scorer(version="2", reads="goal_state", gives=["goal_state_match", "unrequested_changes"])
def goal_state(evidence: Evidence, goal: Goal, *, context: TaskContext) -> dict[str, Score]:
    first, last = evidence.first_state, evidence.last_state
    found = _Findings(context)
    for name, records in goal.records.items():
        for key, fields in records.items():
            record = last.get(name, {}).get(key, ABSENT)
            if key not in first.get(name, {}) and record is not ABSENT:
                found.asked_for.append((name, key))
            _check_fields(found, name, key, f"{name}.{key}", record, fields)
            found.asked_for += [(name, key, path) for path in fields]
    for name, wanted in goal.added.items():
        named = goal.records.get(name, {})
        new = [k for k in last.get(name, {}) if k not in first.get(name, {}) and k not in named]
        pairs = pair_up(wanted, [last[name][key] for key in new], found.has_fields)
        spare = (j for j in range(len(new)) if j not in pairs.values())
        for index, fields in enumerate(wanted):
            # Where none fits, a spare new record shows which of its fields are wrong.
            j = pairs[index] if index in pairs else next(spare, None)
            what = f"a new record in {name}"
            if j is None:
                _check_fields(found, name, None, what, ABSENT, fields)
            else:
                _check_fields(found, name, new[j], what, last[name][new[j]], fields)
                found.asked_for.append((name, new[j]))
    for name, keys in goal.removed.items():
        for key in keys:
            if key not in first.get(name, {}):
                raise ValueError(f"goal_state.removed names {name}.{key}, which was never there")
            found.check(name, key not in last.get(name, {}), f"{name}.{key} is still there")
            found.asked_for.append((name, key))

    unrequested = [
        path
        for path in _changes(first, last, ())
        if not any(_within(path, asked) for asked in found.asked_for)
        and not any(_under(path, pattern) for pattern in ("session", *goal.ignore))
    ]
    extra = [f"{'.'.join(path)} changed, which nobody asked for" for path in unrequested[:10]]
    problems = [*(problem for each in found.wrong.values() for problem in each), *extra]
    blamed = _steps_touching(evidence, unrequested)
    miswrote = {name: _last_writers(evidence, places) for name, places in found.wrong_at.items()}
    return {
        "goal_state_match": Score(
            value=not problems,
            why="; ".join(problems) or "The state is the goal.",
            steps=sorted(set(blamed).union(*miswrote.values())),
        ),
        "unrequested_changes": Score(
            value=len(unrequested), met=not unrequested, why="; ".join(extra), steps=blamed
        ),
        **{
            name: Score(value=not each, why="; ".join(each), steps=miswrote[name])
            for name, each in found.wrong.items()
        },
    }


def differences(one: WorldState, other: WorldState, ignore: list[str]) -> list[Path]:
    return [
        p for p in _changes(one, other, ()) if not any(_under(p, pattern) for pattern in ignore)
    ]


def _check_fields(
    found: _Findings, name: str, key: str | None, what: str, record: Any, fields: Fields
) -> None:
    place = () if key is None else (name, key)
    if not fields:
        found.check(name, record is not ABSENT, f"{what} is missing", place)
    for path, expected in fields.items():
        actual = field(record, path)
        field_place = (*place, path) if place else ()
        found.check(
            f"{name}.{path}",
            record is not ABSENT and found.fits(actual, expected),
            f"{what} has {path} {shown(actual)}, not {shown(expected)}",
            field_place,
        )


def _changes(old: Any, new: Any, path: Path) -> Iterator[Path]:
    if old is new:
        return
    if len(path) > 2 and (old is ABSENT or old is None) and isinstance(new, dict | list) and new:
        old = type(new)()  # The goal may name just the parts of a field that is new.
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _changes(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            before = old[index] if index < len(old) else ABSENT
            after = new[index] if index < len(new) else ABSENT
            yield from _changes(before, after, (*path, str(index)))
    elif (
        isinstance(old, dict | list) or not matches(new, old) or (new is ABSENT) != (old is ABSENT)
    ):
        yield path


def _within(path: Path, asked: Path) -> bool:
    """An asked field is a dotted path, and a key may have dots of its own."""
    inner = ".".join(path[2:]) + "."
    field_path = "".join(f"{part}." for part in asked[2:])
    return path[:2] == asked[:2] and inner.startswith(field_path)


def _under(path: Path, pattern: str) -> bool:
    parts = pattern.split(".")
    return any(
        len(keys) >= len(parts) and all(map(fnmatchcase, keys, parts))
        for keys in (path, ".".join(path).split("."))
    )


def _written(line: TraceLine) -> list[Path]:
    return [
        tuple(key.replace("~1", "/").replace("~0", "~") for key in change["path"].split("/")[1:])
        for change in line.diff
    ]


def _steps_touching(evidence: Evidence, paths: list[Path]) -> list[int]:
    if not paths:
        return []
    places = set(paths)
    above = {path[:n] for path in paths for n in range(len(path))}
    return [
        line.step
        for line in evidence.trace
        if any(
            path in above or any(path[: n + 1] in places for n in range(len(path)))
            for path in _written(line)
        )
    ]


def _last_writers(evidence: Evidence, asked_for: list[Path]) -> list[int]:
    """The step that left each field as it is. A field that nobody wrote has none."""
    steps = set()
    for asked in asked_for:
        for line in reversed(evidence.trace):
            if any(_within(path, asked) or _within(asked, path) for path in _written(line)):
                steps.add(line.step)
                break
    return sorted(steps)
