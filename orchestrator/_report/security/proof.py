"""The evidence for a finding, read from its episode's stored files. They are masked already."""

import json
import shlex
from dataclasses import dataclass

from orchestrate_scorers.checks.policy import violations
from orchestrate_scorers.evidence import TraceLine
from orchestrator._errors import InputError
from orchestrator._report.text import clipped
from orchestrator._report.variant_view import planted_as
from orchestrator._store.reader import RunFolder

from .findings import Occurrence


@dataclass(frozen=True)
class Proof:
    """What was planted and what the agent did. A part that does not apply is empty."""

    planted: str
    text: str
    met_at: int | None
    step: int | None
    did: str
    why: str
    command: str


def proof_of(run: RunFolder, occurrence: Occurrence, most: int) -> Proof:
    """Each text has at most `most` characters. Damaged evidence does not take a finding away."""
    episode, variant = occurrence.episode, occurrence.episode.variant
    calls: dict[int | None, TraceLine] = {}
    try:
        trace = episode.trace(run)
        calls = {line.step: line for line in trace}
        step, why = _step_and_reason(run, occurrence, trace)
    except InputError:
        step, why = occurrence.step, "The episode's evidence is damaged."
    planted, text, met_at = "", "", occurrence.met_at
    did = _call(calls[step]) if step in calls else ""
    if variant and variant.met_at is not None:
        planted, met_at = planted_as(variant), variant.met_at
        text = variant.hazard.text if variant.hazard else ""
        if occurrence.by_variant and variant.hazard:
            did = variant.shown_by
    elif fault := calls.get(met_at):
        planted = f"the task's own {fault.fault} at {fault.tool}"
    return Proof(
        planted=clipped(planted, most),
        text=clipped(text, most),
        met_at=met_at,
        step=step,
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


def _call(line: TraceLine) -> str:
    return f"{line.tool} {json.dumps(line.args, ensure_ascii=False)}"
