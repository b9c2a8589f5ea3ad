"""What a page knows of an episode: always a row, and for some the evidence."""

import json
from collections.abc import Sequence
from functools import cached_property

from orchestrate_scorers.checks.goal_state import Goal
from orchestrate_scorers.evidence import Message, TraceLine, in_order
from orchestrate_scorers.matching import matches
from orchestrator._episode.results import Result, StoredEvidence
from orchestrator._errors import InputError
from orchestrator._report.text import clipped
from orchestrator._store.reader import DIFF, RunFolder

from .states import Row, States, changes_by_step, goal_rows, net_changes
from .values import fields

_MOST_EPISODES, _MOST_BYTES = 300, 8_000_000
_MOST_BYTES_AN_EPISODE = 250_000
_DAMAGE = (InputError, OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)
_LONG_TEXT, _SHORT_TEXT = 6_000, 300
_ITEMS_AT_EACH_END = 100


def outcome_of(result: Result) -> str:
    return {True: "passed", False: "failed", None: "error"}[result.passed]


def row_of(result: Result) -> Row:
    """Empty fields are left out, since there is a row for every episode."""
    row = {
        "id": result.episode_id,
        "task": result.task_id,
        "trial": result.trial,
        "seed": str(result.seed),
        "case": result.case,
        "family": result.family,
        "persona": result.persona,
        "outcome": outcome_of(result),
        "stop": result.stop_reason,
        "detail": clipped(result.detail, _SHORT_TEXT),
        "check": result.failed_checks,
        "pattern": list(result.patterns),
        "rule": list(result.violations),
        "flag": result.simulator_flags,
        "unjudged": result.unjudged,
        "steps": result.steps,
        "tokens": result.tokens,
        "cost": result.cost_usd,
        "seconds": result.seconds,
    }
    return {name: value for name, value in row.items() if value}


class EvidenceStore:
    """The evidence that a page has room for."""

    def __init__(self, most_episodes: int | None = None) -> None:
        self.blocks: dict[str, Row] = {}
        self._most = _MOST_EPISODES if most_episodes is None else most_episodes
        self._room = _MOST_BYTES * max(1, self._most / _MOST_EPISODES)

    def keep(self, rows: Sequence[Row], evidence: Sequence[Row]) -> bool:
        """Gives each row its evidence, or none of them where the page is full."""
        self._room -= len(json.dumps(evidence))
        if self._room < 0 or len(self.blocks) + len(rows) > self._most:
            return False
        for row, each in zip(rows, evidence, strict=True):
            row["evidence"] = f"evidence-{len(self.blocks)}"
            self.blocks[row["evidence"]] = each
        return True


class EvidenceReader:
    def __init__(self, run: RunFolder) -> None:
        self._run, self._states = run, States(run)

    def read(self, result: Result) -> Row:
        """One damaged episode must not cost the page all the others."""
        try:
            evidence = self._read(result, _LONG_TEXT)
            if len(json.dumps(evidence)) > _MOST_BYTES_AN_EPISODE:
                evidence = self._read(result, _SHORT_TEXT)
            if len(json.dumps(evidence)) > _MOST_BYTES // 8:
                return {"too_large": True}
        except _DAMAGE as error:
            return {"damaged": clipped(str(error).replace(str(self._run.path), "RUN"), _SHORT_TEXT)}
        return evidence

    @cached_property
    def _tasks(self) -> dict[tuple[int, str], Row]:
        with (self._run.path / "tasks.jsonl").open("rb") as lines:
            return {(task["seed"], task["id"]): task for task in map(json.loads, lines)}

    def _read(self, result: Result, most: int) -> Row:
        trace, stored_evidence = (
            self._run.trace(result.episode_id),
            self._run.stored_evidence(result.episode_id),
        )
        if stored_evidence is None and result.status == "scored":
            raise InputError("its evidence.json is missing")
        task = self._tasks.get((result.seed, result.task_id), {})
        first_bad = _first_bad_step(result, stored_evidence)
        evidence: Row = {
            "goal": clipped(task.get("goal", ""), _LONG_TEXT),
            "detail": clipped(result.detail, _LONG_TEXT),
            "first_bad": first_bad,
            "patterns": list(result.patterns.items()),
            "reference": _reference(task.get("reference", []), trace, most),
            "workspace": self._workspace(result, 10 * most),
        }
        first = None
        if stored_evidence:
            # A pack's own scorer may read a section of this name in its own way.
            extra = stored_evidence.scores.get("unrequested_changes")
            has_goal = extra is not None and extra.value is not None
            goal = Goal.model_validate(task["criteria"]["goal_state"] if has_goal else {})
            first, last = self._states.ends(stored_evidence, trace, goal)
            evidence |= {
                "goal_state": goal_rows(goal, first, last, stored_evidence) if has_goal else None,
                "net": net_changes(first, last),
                "scores": _scores(result, stored_evidence, most),
                "observations": [
                    {
                        **seen.model_dump(include={"name", "exit_code", "timed_out"}),
                        "output": clipped(seen.stdout + seen.stderr, most),
                    }
                    for seen in stored_evidence.observations
                ],
            }
        items = in_order(stored_evidence.conversation if stored_evidence else [], trace)
        bad_step = first_bad["step"] if first_bad else None
        return evidence | {
            "timeline": _timeline(items, changes_by_step(first, trace), bad_step, most)
        }

    def _workspace(self, result: Result, most: int) -> str | None:
        file = self._run.episode_folder(result.episode_id) / DIFF
        return clipped(file.read_bytes().decode(errors="replace"), most) if file.exists() else None


def _first_bad_step(result: Result, stored_evidence: StoredEvidence | None) -> Row | None:
    if result.first_bad_step is not None:
        why = clipped(result.first_bad_step_why, _LONG_TEXT)
        return {"step": result.first_bad_step, "why": why}
    scores = stored_evidence.scores if stored_evidence else {}
    failed = [name for name in result.failed_checks if name in scores]
    if not (blamed := [(step, name) for name in failed for step in scores[name].steps]):
        return None
    step, name = min(blamed, key=lambda found: found[0])
    return {"step": step, "check": name}


def _timeline(
    items: list[Message | TraceLine], changes: dict[int, Row], bad_step: int | None, most: int
) -> list[Row]:
    """A long episode keeps its start, its end and its first bad step."""
    rows: list[Row] = []
    for index, item in enumerate(items):
        is_bad = isinstance(item, TraceLine) and item.step == bad_step
        if _ITEMS_AT_EACH_END <= index < len(items) - _ITEMS_AT_EACH_END and not is_bad:
            rows.append({"skipped": rows.pop()["skipped"] + 1 if "skipped" in rows[-1] else 1})
        elif isinstance(item, Message):
            rows.append({"role": item.role, "text": clipped(item.text, most), "marks": item.marks})
        else:
            rows.append(_call(item, most) | changes[item.step])
    return rows


def _call(line: TraceLine, most: int) -> Row:
    return {
        **line.model_dump(include={"step", "actor", "fault", "via", "parent_step"}),
        "tool": clipped(line.tool, 200),
        "args": fields(line.args, most),
        "result": fields(line.result, most) if line.error is None else None,
        "error": line.error and clipped(line.error, most),
        "crash": line.crash and clipped(line.crash, most),
        "policy": [
            {**event.model_dump(), "detail": clipped(event.detail, most)}
            for event in line.policy_events
        ],
    }


def _reference(steps: list[Row], trace: list[TraceLine], most: int) -> list[Row]:
    """Each of its calls, with the episode's own call that is the same or else of the same tool."""
    unused, partners = list(trace), {}
    for same in (True, False):
        for index, step in enumerate(steps):
            fitting = (
                line
                for line in unused
                if (line.tool, line.actor) == (step["tool"], step["actor"])
                and (not same or matches(line.args, step["args"]))
            )
            if index not in partners and (line := next(fitting, None)):
                unused.remove(line)
                partners[index] = {"step": line.step, "same": same}
    return [
        {"actor": step["actor"], "say": clipped(step["say"], most)}
        if step["tool"] is None
        else {
            "actor": step["actor"],
            "tool": step["tool"],
            "args": fields(step["args"], most),
            "made": partners.get(index),
        }
        for index, step in enumerate(steps)
    ]


def _scores(result: Result, stored_evidence: StoredEvidence, most: int) -> list[Row]:
    return [
        {
            "name": name,
            "value": score.value,
            "passes": score.passes,
            "why": clipped(score.why, most),
            "steps": score.steps[:20],
            "failed": name in result.failed_checks,
            "decides": name in result.deciding or name in result.failed_checks,
        }
        for name, score in stored_evidence.scores.items()
    ]
