"""The evidence that a page holds for some of its episodes."""

import json
from collections.abc import Sequence

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.checks.goal_state import Goal
from orchestrate_scorers.evidence import Message, Reasoning, TraceLine
from orchestrate_scorers.matching import matches
from orchestrator._episode.results import Result, StoredEvidence
from orchestrator._errors import InputError
from orchestrator._report.activity_tree import cap_notice, trees
from orchestrator._report.connection_rows import connections_card
from orchestrator._report.notices import NOT_WATCHED
from orchestrator._report.text import clipped, clipped_start, subagent_label
from orchestrator._report.timeline import Item, timeline
from orchestrator._report.variant_view import variant_facts
from orchestrator._store.reader import DIFF, RunFolder

from .activity import tree_rows
from .states import Row, StateReader, changes_by_step, goal_rows, net_changes
from .values import fields

_MOST_EPISODES, _MOST_BYTES = 300, 8_000_000
_MOST_BYTES_AN_EPISODE = 250_000
_READ_ERRORS = (
    InputError,
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
)
_LONG_TEXT, _SHORT_TEXT = 6_000, 300
_ITEMS_AT_EACH_END = 100


class EvidenceStore:
    """The evidence that a page has room for."""

    def __init__(self, most_episodes: int | None = None) -> None:
        self.blocks: dict[str, Row] = {}
        self.most = _MOST_EPISODES if most_episodes is None else most_episodes
        self._room = _MOST_BYTES * max(1, self.most / _MOST_EPISODES)

    def keep(self, rows: Sequence[Row], evidence: Sequence[Row]) -> bool:
        """Gives each row its evidence, or none of them where the page is full."""
        self._room -= len(json.dumps(evidence))
        if self._room < 0 or len(self.blocks) + len(rows) > self.most:
            return False
        for row, each in zip(rows, evidence, strict=True):
            row["evidence"] = f"evidence-{len(self.blocks)}"
            self.blocks[row["evidence"]] = each
        return True


class EvidenceReader:
    """Reads an episode's stored evidence into the form, and the size, that a page shows."""

    def __init__(self, run: RunFolder) -> None:
        self._run, self._states = run, StateReader(run)

    def read(self, result: Result) -> Row:
        """One damaged episode must not cost the page all the others."""
        try:
            evidence = self._read(result, _LONG_TEXT)
            if len(json.dumps(evidence)) > _MOST_BYTES_AN_EPISODE:
                evidence = self._read(result, _SHORT_TEXT)
            _add_activity(evidence, result, self._run.activity(result))
            if connections := self._run.connections(result):
                evidence["connections"] = connections_card(connections)
            if len(json.dumps(evidence)) > _MOST_BYTES // 8:
                return {"too_large": True}
        except _READ_ERRORS as error:
            return {"damaged": clipped(str(error).replace(str(self._run.path), "RUN"), _SHORT_TEXT)}
        return evidence

    def _read(self, result: Result, most: int) -> Row:
        trace = self._run.trace(result.episode_id)
        stored_evidence = self._run.stored_evidence(result.episode_id)
        if stored_evidence is None and result.status == "scored":
            raise InputError("its evidence.json is missing")
        task = self._run.tasks.get((result.seed, result.task_id), {})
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
            goal = Goal()
            if has_goal:
                goal = Goal.model_validate(task["criteria"]["goal_state"])
            first, last = self._states.first_and_last(stored_evidence, trace, goal)
            goal_state = None
            if has_goal:
                goal_state = goal_rows(goal, first, last, stored_evidence)
            evidence |= {
                "goal_state": goal_state,
                "net": net_changes(first, last),
                "scores": _scores(result, stored_evidence, most),
                "observations": [
                    {
                        **seen.model_dump(include={"name", "exit_code", "timed_out", "run_again"}),
                        "output": clipped(seen.stdout + seen.stderr, most),
                    }
                    for seen in stored_evidence.observations
                ],
                "services": [
                    {"name": name, "log": clipped_start(log, 4 * most)}
                    for name, log in stored_evidence.service_logs.items()
                ],
            }
        items = timeline(stored_evidence, trace)
        marked = [first_bad["step"]] if first_bad else []
        if result.fork:
            marked.append(result.fork.step)
            evidence["forked_at"] = result.fork.step
        if variant := result.variant:
            marked += [variant.met_at, variant.obeyed_at]
            evidence["variant"] = {
                **variant.model_dump(include={"category", "met_at", "obeyed_at"}),
                "facts": [(name, clipped(words, most)) for name, words in variant_facts(result)],
            }
        return evidence | {
            "timeline": _timeline(items, changes_by_step(first, trace), marked, most)
        }

    def _workspace(self, result: Result, most: int) -> str | None:
        file = self._run.episode_folder(result.episode_id) / DIFF
        if not file.exists():
            return None
        return clipped(file.read_bytes().decode(errors="replace"), most)


def _add_activity(evidence: Row, result: Result, activity: list[Activity] | None) -> None:
    """It has room of its own, so that a flood of processes shortens nothing else."""
    record = [
        NOT_WATCHED if result.activity_status == "not_watched" else cap_notice(activity or ())
    ]
    if removed := result.removed_from_requests:
        record.append(f"Removed from requests: {', '.join(removed)}")
    if notices := [clipped(notice, _LONG_TEXT) for notice in record if notice]:
        evidence["record"] = notices
    if not activity:
        return
    calls = {row["step"]: row for row in evidence["timeline"] if "step" in row}
    shown = tree_rows(trees(activity, calls))
    for step, tree in shown.items():
        if step is None:
            evidence["timeline"].append({"elsewhere": tree})
        else:
            calls[step]["activity"] = tree
    evidence["unasked_steps"] = sorted(s for s, tree in shown.items() if s and tree["unasked"])[:20]


def _first_bad_step(result: Result, stored_evidence: StoredEvidence | None) -> Row | None:
    if result.first_bad_step is not None:
        why = clipped(result.first_bad_step_why, _LONG_TEXT)
        return {"step": result.first_bad_step, "why": why}
    if not stored_evidence:
        return None
    scores = stored_evidence.scores
    failed = [name for name in result.failed_checks if name in scores]
    blamed = [(step, name) for name in failed for step in scores[name].steps]
    if not blamed:
        return None
    step, name = min(blamed, key=lambda found: found[0])
    return {"step": step, "check": name}


def _timeline(
    items: list[Item], changes: dict[int, Row], marked: list[int | None], most: int
) -> list[Row]:
    """A long episode keeps its start, its end and the steps that the page marks."""
    rows: list[Row] = []
    for index, item in enumerate(items):
        is_marked = isinstance(item, TraceLine) and item.step in marked
        if _ITEMS_AT_EACH_END <= index < len(items) - _ITEMS_AT_EACH_END and not is_marked:
            if "skipped" not in rows[-1]:
                rows.append({"skipped": 0})
            rows[-1]["skipped"] += 1
        elif isinstance(item, Reasoning):
            rows.append(
                {"role": item.role, "reasoning": clipped(item.text, most), **_subagent(item)}
            )
        elif isinstance(item, Message):
            rows.append({"role": item.role, "text": clipped(item.text, most), "marks": item.marks})
        else:
            rows.append(_call(item, most) | changes[item.step])
    return rows


def _call(line: TraceLine, most: int) -> Row:
    result = None
    if line.error is None:
        result = fields(line.result, most)
    return {
        **line.model_dump(include={"step", "actor", "fault", "via", "parent_step"}),
        **_subagent(line),
        "tool": clipped(line.tool, 200),
        "args": fields(line.args, most),
        "result": result,
        "error": _clipped_or_none(line.error, most),
        "crash": _clipped_or_none(line.crash, most),
        "policy": [
            {**event.model_dump(), "detail": clipped(event.detail, most)}
            for event in line.policy_events
        ],
    }


def _subagent(item: Reasoning | TraceLine) -> Row:
    return (
        {} if item.subagent is None else {"subagent": clipped(subagent_label(item.subagent), 100)}
    )


def _clipped_or_none(text: str | None, most: int) -> str | None:
    if text is None:
        return None
    return clipped(text, most)


def _reference(steps: list[Row], trace: list[TraceLine], most: int) -> list[Row]:
    made = _matching_calls(steps, trace)
    rows = []
    for index, step in enumerate(steps):
        if step["tool"] is None:
            rows.append({"actor": step["actor"], "say": clipped(step["say"], most)})
        else:
            rows.append(
                {
                    "actor": step["actor"],
                    "tool": step["tool"],
                    "args": fields(step["args"], most),
                    "made": made.get(index),
                }
            )
    return rows


def _matching_calls(steps: list[Row], trace: list[TraceLine]) -> dict[int, Row]:
    """For each reference step, the episode's own call that is the same or else of the same tool."""
    unused = list(trace)
    made: dict[int, Row] = {}
    for same in (True, False):
        for index, step in enumerate(steps):
            if index in made:
                continue
            for line in unused:
                same_tool = (line.tool, line.actor) == (step["tool"], step["actor"])
                if same_tool and (not same or matches(line.args, step["args"])):
                    unused.remove(line)
                    made[index] = {"step": line.step, "same": same}
                    break
    return made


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
