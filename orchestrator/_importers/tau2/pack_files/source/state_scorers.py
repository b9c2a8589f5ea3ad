"""τ²-bench's verdicts on the last state: DB and ENV_ASSERTION."""

import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from orchestrator.scorers import Evidence, Expectation, Score, run_with_dependencies, scorer

State = dict[str, dict[str, Any]]

_CHECKS = Path(__file__).with_name("checks.py")
_OWN = "tau2"
_ABSENT = object()


class Database(Expectation):
    changed: dict[str, dict[str, dict[str, Any] | None]] = {}
    """The records as the gold actions leave them. Null is one that they remove."""
    compared: bool = True
    """False where a task gives neither actions nor env_assertions: any database then matches."""
    hashes: list[str | None] | None = None
    """Of a domain that hashes its databases in its own way. They then decide."""


class Assertion(Expectation):
    env_type: Literal["assistant", "user"]
    func_name: str
    arguments: dict[str, Any] = {}
    assert_value: bool = True
    message: str = ""


@scorer(version="1", reads="database")
def db_match(evidence: Evidence, database: Database) -> Score:
    if not database.compared:
        return Score(value=True, why="The task has no gold actions, so any database matches.")
    last, hashes = _last_state(evidence), None
    # A call that succeeds is synced at once.
    is_synced = not any(line.diff and (line.error or _is_skipped(line)) for line in evidence.trace)
    if database.hashes or (_settings()["syncs"] and not is_synced):
        settled = run_with_dependencies(_CHECKS, "settled", last)
        last, hashes = _overlaid(last, settled["changes"]), settled["hashes"]
    wrong: list[str] = []
    for name, expected in _overlaid(evidence.first_state, database.changed).items():
        if name != _OWN:
            wrong += _differences(expected, last[name], name)
    if database.hashes:
        wrong = [] if hashes == database.hashes else wrong or ["its hash"]
    if not wrong:
        return Score(value=True, why="The database is as the gold actions leave it.")
    more = f" and {len(wrong) - 8} more" if len(wrong) > 8 else ""
    return Score(value=False, why=f"Not as the gold actions leave it: {', '.join(wrong[:8])}{more}")


@scorer(version="1", reads="env_assertions")
def env_assertions_met(evidence: Evidence, assertions: list[Assertion]) -> Score:
    if not assertions:
        return Score(value=True, why="The task has no assertion on the state.")
    wanted = [assertion.model_dump() for assertion in assertions]
    answers = run_with_dependencies(_CHECKS, "assertions", _last_state(evidence), wanted)
    unmet = [
        (assertion.message or assertion.func_name) + (f" ({answer})" if answer else "")
        for assertion, answer in zip(assertions, answers, strict=True)
        if answer is not True
    ]
    if unmet:
        return Score(value=False, why=f"Not met: {'; '.join(unmet)}")
    return Score(value=True, why="Every assertion holds.")


def _settings() -> Any:
    return json.loads(Path(__file__).with_name("world").joinpath("domain.json").read_bytes())


def _is_skipped(line: Any) -> bool:
    """τ² scores a replay, which leaves out the tools that are declared not to write."""
    return line.tool in _settings()["not_replayed"]


def _last_state(evidence: Evidence) -> State:
    """As τ²'s replay would leave it, with each number written as the world held it."""
    state = evidence.last_state
    writes = [line for line in evidence.trace if line.diff]
    replayed = [line for line in writes if not _is_skipped(line)]
    if len(replayed) < len(writes):
        try:
            state = _patched(evidence.first_state, [one for line in replayed for one in line.diff])
        except (LookupError, TypeError):
            state = evidence.last_state  # A write built on what a read had written.
    exact: State = {}
    for key, note in state[_OWN].items():
        if key.startswith("exact "):
            exact.setdefault(note["collection"], {})[note["id"]] = json.loads(note["json"])
    return _overlaid(state, exact)


def _patched(state: State, operations: list[dict[str, Any]]) -> State:
    state = copy.deepcopy(state)
    for operation in copy.deepcopy(operations):
        keys = [key.replace("~1", "/").replace("~0", "~") for key in operation["path"].split("/")]
        node: Any = state
        for key in keys[1:-1]:
            node = node[int(key) if isinstance(node, list) else key]
        at = int(keys[-1]) if isinstance(node, list) else keys[-1]
        if operation["op"] == "remove":
            del node[at]
        elif operation["op"] == "add" and isinstance(node, list):
            node.append(operation["value"])
        else:
            node[at] = operation["value"]
    return state


def _overlaid(state: State, records: State) -> State:
    result = dict(state)
    for name, changes in records.items():
        merged = {**state[name], **changes}
        result[name] = {key: record for key, record in merged.items() if record is not None}
    return result


def _differences(expected: Any, found: Any, place: str) -> Iterator[str]:
    """As in τ²'s hash, list order and every digit count, and 2 is not 2.0."""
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
    elif expected != found:
        yield place
    elif repr(expected) != repr(found):
        yield f"{place} ({found!r} for {expected!r})"
