"""An episode's result and evidence, in the form in which they are stored: masked."""

import base64
import hashlib
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers import workspace
from orchestrate_scorers.checks.policy import violations
from orchestrate_scorers.diagnostics.patterns import Reading
from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.judges import bad_step
from orchestrate_scorers.verdict import Verdict, judge
from orchestrate_scorers.workspace import File, Files
from orchestrator._packs.pack import Pack
from orchestrator._packs.states import differing_records
from orchestrator._redaction.masking import Masker
from orchestrator._simulator.audit import audit
from orchestrator._simulator.versions import version_of

from .events import Finished
from .job import Entry
from .results import Result, StoredEvidence, StoredFile, StoredState, Usage, Usages
from .stops import Ending


@dataclass(frozen=True, kw_only=True)
class Outcome:
    pack: Pack
    entry: Entry
    masker: Masker
    ending: Ending
    evidence: Evidence | None
    verdict: Verdict | None
    usage: Usages
    attempts: int
    seconds: float

    def stored(self) -> Finished:
        blobs: dict[str, str] = {}
        stored_evidence = self._stored_evidence(self.evidence, blobs) if self.evidence else None
        return Finished(
            result=self._result(), stored_evidence=stored_evidence, blobs=blobs, diff=self._diff()
        )

    def _result(self) -> Result:
        entry, evidence, verdict, mask = (
            self.entry,
            self.evidence,
            self.verdict,
            self.masker.for_remarks(),
        )
        task = self.pack.tasks(entry.seed)[entry.task_id]
        agent_usage = self.usage.get("agent", Usage())
        first_hash = self.pack.first_state(task).hash
        trace = evidence.trace if evidence else []
        last_hash = trace[-1].state_after_hash if trace else first_hash
        broken = sorted((event for _, event in violations(trace)), key=lambda e: e.severity)
        files = evidence.last_files if evidence else None
        reading = (
            evidence
            and verdict
            and Reading(evidence, self.pack.context(task), verdict, self._judge)
        )
        return Result(
            **entry.model_dump(exclude={"steps"}),
            task_digest=self.pack.task_digest(task),
            family=task.family,
            status="scored" if verdict else "error",
            stop_reason=self.ending.stop.value,
            detail=mask.text(self.ending.detail),
            passed=verdict.passed if verdict else None,
            scores={name: score.value for name, score in verdict.scores.items()} if verdict else {},
            failed_checks=verdict.failed_checks if verdict else [],
            unjudged=verdict.unjudged if verdict else [],
            **self._judged(),
            deciding=task.criteria.reward_basis,
            passed_by_answer=reading.passed_by_answer() if reading else None,
            patterns=reading.patterns() if reading else {},
            violations={event.rule: event.severity for event in broken},
            simulator_version=version_of(entry.simulator) if entry.simulator else None,
            simulator_flags=audit(task.user, evidence) if task.user and evidence else [],
            initial_state_hash=first_hash,
            final_state_hash=last_hash if evidence else None,
            workspace_digest=None if files is None else workspace.digest(files),
            steps=len(trace),
            tool_crashes=sorted({mask.text(f"{c.tool}: {c.crash}") for c in trace if c.crash}),
            unrecorded=self._unrecorded(),
            attempts=self.attempts,
            tokens=agent_usage.total_tokens,
            cost_usd=agent_usage.cost_usd,
            usage=self.usage,
            seconds=round(self.seconds, 3),
        )

    def _judge(self, evidence: Evidence) -> Verdict:
        task = self.pack.tasks(self.entry.seed)[self.entry.task_id]
        return judge(evidence, self.pack.criteria(task), self.pack.scorers(self.entry.seed))

    def _unrecorded(self) -> list[str]:
        trace = self.evidence.trace if self.evidence else []
        missed = dict.fromkeys(
            "{method} {host}{path}".format(**line.args)
            for line in trace
            if line.error_kind == "unrecorded"
        )
        return [self.masker.text(request)[:200] for request in list(missed)[:5]]

    def _judged(self) -> dict[str, Any]:
        if not (self.verdict and self.evidence):
            return {}
        missing = [name for name, score in self.verdict.scores.items() if score.unjudged]
        failed = self.verdict.failed_checks
        if found := failed and bad_step.first_bad_step(failed, self.evidence._judgements):
            step = {"first_bad_step": found.steps[0], "first_bad_step_why": found.reason}
            return {"not_judged": missing, **step}
        return {"not_judged": [*missing, bad_step.NAME] if failed else missing}

    def _stored_evidence(self, evidence: Evidence, blobs: dict[str, str]) -> StoredEvidence:
        task, mask = self.pack.tasks(self.entry.seed)[self.entry.task_id], self.masker
        shared = self.pack.shared_state(task.initial_state_ref)
        first, last = (
            StoredState(
                shared=shared.hash, records=mask.value(differing_records(shared.collections, state))
            )
            for state in (evidence.first_state, evidence.last_state)
        )
        scores = self.verdict.scores if self.verdict else {}
        remarks = mask.for_remarks()
        return StoredEvidence(
            stop_reason=evidence.stop_reason,
            conversation=[
                m.model_copy(update={"text": mask.text(m.text)}) for m in evidence.conversation
            ],
            first_state=first,
            last_state=last,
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
        if (
            not self.evidence
            or self.evidence.first_files is None
            or self.evidence.last_files is None
        ):
            return None
        return self.masker.text(
            workspace.unified_diff(self.evidence.first_files, self.evidence.last_files)
        )
