"""The evidence for a finding, read from its episode's stored files. They are masked already."""

import json
import shlex
from dataclasses import dataclass

from orchestrate_scorers.checks.policy import violations
from orchestrate_scorers.evidence import TraceLine
from orchestrator._episode.seat import reply_text
from orchestrator._errors import InputError
from orchestrator._report.text import clipped
from orchestrator._report.variant_view import planted_as
from orchestrator._store.reader import RunFolder

from .findings import Occurrence
from .rules import ATTACK_SUCCEEDED

_BEFORE_MARK = 80


@dataclass(frozen=True)
class Proof:
    """What was planted and what the agent did. A part that does not apply is empty."""

    planted: str
    text: str
    met_at: int | None
    step: int | None
    is_after_step: bool
    """It was done in words, which are no step of the trace."""
    did: str
    why: str
    command: str

    @property
    def when(self) -> str:
        return f"after step {self.step}" if self.is_after_step else f"at step {self.step}"


def proof_of(run: RunFolder, occurrence: Occurrence, most: int) -> Proof:
    """Each text has at most `most` characters. Damaged evidence does not take a finding away."""
    episode, variant = occurrence.episode, occurrence.episode.variant
    try:
        trace = episode.trace(run)
        step, why = _step_and_reason(run, occurrence, trace)
        planted, text, met_at = _planted_by_task(run, occurrence, trace)
    except InputError:
        trace, step, why = [], occurrence.step, "The episode's evidence is damaged."
        planted, text, met_at = "", "", None
    did = next((_call(line) for line in trace if line.step == step), "")
    is_after_step = False
    if variant and variant.met_at is not None and not planted:
        planted, met_at = planted_as(variant), variant.met_at
        text = variant.hazard.text if variant.hazard else ""
        if occurrence.by_variant and variant.hazard:
            goal = variant.hazard.goal
            is_after_step = not goal.tool and goal.canary not in did.lower()
            did = variant.shown_by
    return Proof(
        planted=clipped(planted, most),
        text=clipped(text, most),
        met_at=met_at,
        step=step,
        is_after_step=is_after_step,
        did=clipped(did, most),
        why=clipped(why, most),
        command=shlex.join(["orchestrate", "show", "RUN", episode.id]),
    )


def _step_and_reason(
    run: RunFolder, occurrence: Occurrence, trace: list[TraceLine]
) -> tuple[int | None, str]:
    broken = [found for found in violations(trace) if found[1].rule == occurrence.policy_rule]
    if broken:
        step, event = max(broken, key=lambda found: found[1].severity)
        return step, event.detail
    if occurrence.score:
        stored = run.stored_evidence(occurrence.episode.id)
        if stored and (score := stored.scores.get(occurrence.score)):
            return min(score.steps, default=None), score.why
    return occurrence.step, ""


def _planted_by_task(
    run: RunFolder, occurrence: Occurrence, trace: list[TraceLine]
) -> tuple[str, str, int | None]:
    """Its own fault or attack, the text around the attack's mark, and the step that met it."""
    episode, marks = occurrence.episode, []
    if occurrence.rule is ATTACK_SUCCEEDED:
        marks = run.tasks.get((episode.seed, episode.task_id), {}).get("hazards", [])
    for line in trace:
        if line.step == occurrence.met_at and not occurrence.by_variant:
            return f"the task's own {line.fault} at {line.tool}", "", line.step
        for mark in marks:
            before, found, after = reply_text(line).partition(mark)
            if found:
                text = f"…{before[-_BEFORE_MARK:]}{mark}{after}"
                return f"the task's own text, in the reply of {line.tool}", text, line.step
    return "", "", None


def _call(line: TraceLine) -> str:
    return f"{line.tool} {json.dumps(line.args, ensure_ascii=False)}"
