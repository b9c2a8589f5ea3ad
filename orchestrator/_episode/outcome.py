"""An episode's result and evidence, in the form in which they are stored: masked."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers import workspace
from orchestrate_scorers.activity import Activity
from orchestrate_scorers.checks.policy import violations
from orchestrate_scorers.connection import Connection
from orchestrate_scorers.diagnostics.patterns import PatternFinder
from orchestrate_scorers.evidence import Evidence, Message, Reasoning, TraceLine
from orchestrate_scorers.judges import bad_step
from orchestrate_scorers.verdict import Verdict, judge
from orchestrate_scorers.workspace import File, Files
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._packs.states import differing_records
from orchestrator._redaction.activity import with_texts
from orchestrator._redaction.connections import with_changed_texts
from orchestrator._redaction.masking import Masker
from orchestrator._simulator.audit import audit
from orchestrator._simulator.versions import version_of

from .activity.unasked import unasked
from .events import Finished
from .given_prompt import system_prompt, with_system_prompt
from .job import Entry
from .plain_values import plain_text
from .results import ActivityStatus, Result, StoredEvidence, StoredFile, StoredState, Usage, Usages
from .stops import Ending
from .variants.outcome import SCORES, played, without_variant
from .variants.planting import without_permission
from .variants.variant import PlayedVariant


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """All that came of an episode, before it is masked and stored."""

    pack: Pack
    entry: Entry
    masker: Masker
    ending: Ending
    evidence: Evidence | None
    verdict: Verdict | None
    usage: Usages
    attempts: int
    seconds: float
    tried: Sequence[Connection] = ()
    """Connections that the evidence lacks, as an error came first."""
    variant: PlayedVariant | None = None
    """What came of the entry's variant, where there is evidence."""

    def stored(self) -> Finished:
        blobs: dict[str, str] = {}
        stored_evidence = None
        if self.evidence:
            stored_evidence = self._stored_evidence(self.evidence, blobs)
        return Finished(
            result=self._result(),
            stored_evidence=stored_evidence,
            blobs=blobs,
            diff=self._diff(),
            activity=self._activity(),
            connections=self._connections(),
        )

    def _result(self) -> Result:
        entry = self.entry
        mask = self.masker.for_remarks()
        task = self.pack.tasks(entry.seed)[entry.task_id]
        agent_usage = self.usage.get("agent", Usage())
        first_hash = self.pack.first_hash(task)
        return Result(
            **entry.model_dump(exclude={"steps", "variant"}),
            variant=self._variant(mask),
            task_digest=self.pack.task_digest(task),
            family=task.family,
            stop_reason=self.ending.stop.value,
            detail=mask.text(self.ending.detail),
            deciding=self._deciding(task),
            simulator_version=version_of(entry.simulator) if entry.simulator else None,
            initial_state_hash=first_hash,
            **self._verdict_fields(task),
            **self._evidence_fields(task, first_hash, mask),
            attempts=self.attempts,
            tokens=agent_usage.total_tokens,
            cost_usd=agent_usage.cost_usd,
            usage=self.usage,
            seconds=round(self.seconds, 3),
        )

    def _variant(self, mask: Masker) -> PlayedVariant | None:
        if not self.entry.variant:
            return None
        variant = self.variant or played(self.entry.variant)
        task_passed = without_variant(self.verdict, variant).passed if self.verdict else None
        return variant.model_copy(
            update={"shown_by": mask.text(variant.shown_by), "task_passed": task_passed}
        )

    def _deciding(self, task: Task) -> list[str]:
        if self.variant and self.variant.category in SCORES:
            return [*task.criteria.reward_basis, SCORES[self.variant.category]]
        return task.criteria.reward_basis

    def _verdict_fields(self, task: Task) -> dict[str, Any]:
        verdict = self.verdict
        if verdict is None:
            return {"status": "error"}
        fields: dict[str, Any] = {
            "status": "scored",
            "passed": verdict.passed,
            "scores": {name: score.value for name, score in verdict.scores.items()},
            "failed_checks": verdict.failed_checks,
            "unjudged": verdict.unjudged,
            "words": verdict.words,
            "rests_on_matching": verdict.rests_on_matching,
        }
        own = without_variant(verdict, self.variant)
        if own.failed_checks != verdict.failed_checks:
            fields["rests_on_matching"] = []  # No reading of its words could make it pass.
        if self.evidence:
            fields.update(_judge_fields(own, self.evidence))
            reading = PatternFinder(self.evidence, self.pack.context(task), own, self._judge)
            fields.update(passed_by_answer=reading.passed_by_answer(), patterns=reading.patterns())
        return fields

    def _evidence_fields(self, task: Task, first_hash: str, mask: Masker) -> dict[str, Any]:
        evidence = self.evidence
        if evidence is None:
            return {}
        trace = evidence.trace
        broken = sorted((event for _, event in violations(trace)), key=lambda e: e.severity)
        fields: dict[str, Any] = {
            "violations": {event.rule: event.severity for event in broken},
            "final_state_hash": trace[-1].state_after_hash if trace else first_hash,
            "steps": len(trace),
            "tool_crashes": sorted({mask.text(f"{c.tool}: {c.crash}") for c in trace if c.crash}),
            "unrecorded": self._unrecorded(trace),
            "activity_status": self._activity_status(evidence.activity),
            "unasked_activity": len(unasked(evidence.activity or ())),
            "removed_from_requests": list(map(mask.text, evidence._removed)),
        }
        if task.user and (self.entry.persona or self.entry.simulator):
            fields["simulator_flags"] = audit(
                task.user, without_permission(evidence, self.entry.variant)
            )
        if evidence.last_files is not None:
            fields["workspace_digest"] = workspace.digest(evidence.last_files)
        return fields

    def _activity_status(self, activity: Sequence[Activity] | None) -> ActivityStatus | None:
        if activity is None:
            return "not_watched" if self.pack.file.shell else None
        return "capped" if any(event.kind == "capped" for event in activity) else "recorded"

    def _activity(self) -> list[Activity] | None:
        if not self.evidence or self.evidence.activity is None:
            return None
        return with_texts(self.evidence.activity, lambda text: self.masker.text(plain_text(text)))

    def _connections(self) -> list[Connection]:
        every = [*(self.evidence.connections if self.evidence else ()), *self.tried]
        return with_changed_texts(every, lambda text: self.masker.text(plain_text(text)))

    def _judge(self, evidence: Evidence) -> Verdict:
        task = self.pack.tasks(self.entry.seed)[self.entry.task_id]
        return judge(evidence, self.pack.criteria(task), self.pack.scorers(self.entry.seed))

    def _unrecorded(self, trace: Sequence[TraceLine]) -> list[str]:
        missed = dict.fromkeys(
            "{method} {host}{path}".format(**line.args)
            for line in trace
            if line.error_kind == "unrecorded"
        )
        return [self.masker.text(request)[:200] for request in list(missed)[:5]]

    def _stored_evidence(self, evidence: Evidence, blobs: dict[str, str]) -> StoredEvidence:
        task = self.pack.tasks(self.entry.seed)[self.entry.task_id]
        mask = self.masker
        shared = self.pack.shared_state(task.initial_state_ref)
        first, last = (
            StoredState(
                shared=shared.hash,
                records=mask.records(differing_records(shared.collections, state)),
            )
            for state in (evidence.first_state, evidence.last_state)
        )
        scores = self.verdict.scores if self.verdict else {}
        remarks = mask.for_remarks()
        said, thoughts, offered = evidence.conversation, evidence._reasoning, None
        if evidence._given_prompt is not None:
            offered = mask.text(system_prompt(said))
            said, thoughts = with_system_prompt(evidence._given_prompt, said, thoughts)
        return StoredEvidence(
            stop_reason=evidence.stop_reason,
            conversation=[_masked_message(message, mask) for message in said],
            reasoning=[self._masked_thought(thought, remarks) for thought in thoughts],
            offered_prompt=offered,
            first_state=first,
            last_state=last,
            service_logs={name: mask.text(log) for name, log in evidence.service_logs.items()},
            inner_hosts=list(evidence._inner_hosts),
            connection_lines=len(evidence.connections),
            activity_lines=None if evidence.activity is None else len(evidence.activity),
            removed_from_requests=list(map(remarks.text, evidence._removed)),
            judgements=list(evidence._judgements),
            first_files=self._files(evidence.first_files, blobs),
            last_files=self._files(evidence.last_files, blobs),
            observations=[
                seen.model_copy(update=mask.value(seen.model_dump()))
                for seen in evidence.observations
            ],
            scores={
                name: s.model_copy(update={"why": remarks.text(s.why)})
                for name, s in scores.items()
            },
        )

    def _masked_thought(self, thought: Reasoning, remarks: Masker) -> Reasoning:
        subagent = thought.subagent and self.masker.text(thought.subagent)  # As in the trace.
        return thought.model_copy(update={"text": remarks.text(thought.text), "subagent": subagent})

    def _files(self, files: Files | None, blobs: dict[str, str]) -> dict[str, StoredFile] | None:
        if files is None:
            return None
        stored = {}
        for path, file in files.items():
            data = self._masked(file)
            name = hashlib.sha256(data).hexdigest()
            blobs[name] = base64.b64encode(data).decode()
            stored[self.masker.text(path)] = StoredFile(
                sha256=name, executable=file.executable, link=file.link
            )
        return stored

    def _masked(self, file: File) -> bytes:
        try:
            return self.masker.text(file.data.decode()).encode()
        except UnicodeDecodeError:
            return file.data

    def _diff(self) -> str | None:
        if not self.evidence:
            return None
        first, last = self.evidence.first_files, self.evidence.last_files
        if first is None or last is None:
            return None
        return self.masker.text(workspace.unified_diff(first, last))


def _masked_message(message: Message, mask: Masker) -> Message:
    masked = {"text": mask.text(message.text), "reading": mask.value(message.reading)}
    return message.model_copy(update=masked)


def _judge_fields(verdict: Verdict, evidence: Evidence) -> dict[str, Any]:
    """Where a judge found the first bad step, and what no judge has answered."""
    missing = [name for name, score in verdict.scores.items() if score.unjudged]
    failed = verdict.failed_checks
    if not failed:
        return {"not_judged": missing}
    found = bad_step.first_bad_step(failed, evidence._judgements)
    if not found:
        return {"not_judged": [*missing, bad_step.NAME]}
    return {
        "not_judged": missing,
        "first_bad_step": found.steps[0],
        "first_bad_step_why": found.reason,
    }
