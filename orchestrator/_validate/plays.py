"""Plays one task's episodes for an audit, and reports what they show."""

import contextlib
from typing import Any

from orchestrate_scorers.verdict import NEEDS_JUDGE
from orchestrator._episode.episode import Episode, open_episode
from orchestrator._episode.job import Entry
from orchestrator._episode.players import Player, steps_player
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Fault, Handling, Stop
from orchestrator._packs.format.pack_file import Step, Task
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backend import Runtime

from . import fixes
from .findings import UNLESS_JUDGED, Audit, Finding, Unchecked
from .played import Played


class Plays:
    """One task's way to the runtime, and to the pack's audit."""

    def __init__(self, runtime: Runtime, pack: Pack, task: Task, audit: Audit) -> None:
        self.pack, self.task, self.audit = pack, task, audit
        self.scripts: list[list[Step]] = []
        """The steps of each finding that has any."""
        self._runtime = runtime
        self._reported: set[str] = set()

    def unscored_episode(self) -> contextlib.AbstractAsyncContextManager[Episode]:
        self.audit.episodes += 1
        return open_episode(self._runtime, self.pack, self.task.id, self.audit.seed)

    async def play(
        self, check: str, steps: list[Step] | None, player: Player | None = None
    ) -> Played | None:
        """None where it got no score, which is a finding: an agent could do the same to escape one."""
        entry = Entry(episode_id=check, task_id=self.task.id, trial=1, seed=self.audit.seed)
        runner = EpisodeRunner(self._runtime, self.pack, entry, max_attempts=2, diagnose=False)
        await runner.play_and_score(player or steps_player(steps or []))
        self.audit.episodes += 1
        if not runner.evidence or not runner.verdict:
            stop, detail = runner.ending.stop, runner.ending.detail
            if stop.handling is Handling.RETRY or stop in (Stop.IMAGE_FAULT, Stop.LIMIT_IGNORED):
                raise Fault(stop, detail)
            fix = fixes.UNSCORED
            if NEEDS_JUDGE in detail:
                # The rest of that message is about a flag of `eval`.
                detail, fix = f"{NEEDS_JUDGE}, and `validate` uses none.", fixes.NEEDS_JUDGE
                steps = None
            if self._is_new(detail):
                message = f"The {check} agent gets no score: {detail}"
                self.found("unscored", message, fix, steps)
            return None
        for line in runner.evidence.trace:
            message = f"The tool {line.tool} raises {line.crash}"
            if line.crash and self._is_new(message):
                cause = f"The tool {line.tool} raises {line.crash.partition(':')[0]}."
                self.found("crash", message, fixes.CRASH, steps, cause=cause)
        return Played(runner.evidence, runner.verdict)

    def unchecked(self, checks: list[str], why: str) -> None:
        self.audit.unchecked.append(Unchecked(task_id=self.task.id, checks=checks, why=why))

    def wrongly_passed(
        self,
        check: str,
        played: Played,
        what: str,
        fix: str,
        steps: list[Step],
        *,
        in_general: str = "",
        **flags: bool,
    ) -> None:
        """`what` and `in_general` are sentences with no full stop."""
        is_unjudged = bool(played.verdict.unjudged)
        message = f"{what}{UNLESS_JUDGED if is_unjudged else ''}."
        cause = f"{in_general or what}."
        self.found(check, message, fix, steps, cause=cause, unless_judged=is_unjudged, **flags)

    def found(
        self,
        check: str,
        message: str,
        fix: str,
        steps: list[Step] | None = None,
        *,
        cause: str = "",
        **flags: Any,
    ) -> None:
        masker = task_masker(self.pack, self.task)
        message, cause = masker.text(message), masker.text(cause)
        finding = Finding(
            task_id=self.task.id, check=check, message=message, fix=fix, cause=cause, **flags
        )
        if steps is not None:
            self.scripts.append(steps)
            played = [step.model_dump(exclude_defaults=True) for step in steps]
            line = {
                "case": f"{check}: {message[:150]}",
                "task_id": self.task.id,
                "seed": self.audit.seed,
            }
            finding.script = {**line, "steps": masker.value(played)}
            finding.playable = {**line, "steps": played}
        self.audit.findings.append(finding)

    def _is_new(self, fault: str) -> bool:
        is_new = fault not in self._reported
        self._reported.add(fault)
        return is_new
