"""Every check of one task."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

from orchestrate_scorers.checks.goal_state import differences
from orchestrate_scorers.diagnosis import named
from orchestrate_scorers.matching import shown
from orchestrate_scorers.verdict import NEEDS_JUDGE
from orchestrator._episode import players
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.episode import open_episode
from orchestrator._episode.job import Entry
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Fault, Handling, Stop
from orchestrator._packs.format.pack_file import Step, Task
from orchestrator._packs.format.sections import reward_of
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backend import Runtime
from orchestrator._world.state import SESSION

from . import cheats, fixes, leaks
from .findings import UNLESS_JUDGED, Audit, Finding, Unchecked
from .grounding.need import Need, need_of, needs_failed_calls
from .grounding.reads import RecordIndex
from .grounding.sources import Unknown, unknown_values
from .mutants import Mutator, ReferenceWrite, Variant
from .planted_files import planted_files
from .played import Played, leaves
from .probes import Probe
from .replies import shows

_ON_THE_REFERENCE = ["grounded", "mutant", "harmless", "hazard", "leak"]
"""The checks that build on a reference that passes."""


class TaskAudit:
    """Plays right and wrong agents on one task, and adds what it finds to the pack's audit."""

    def __init__(self, runtime: Runtime, pack: Pack, task: Task, audit: Audit) -> None:
        self._runtime = runtime
        self._pack = pack
        self._task = task
        self._audit = audit
        self._reference: Played | None = None
        self._reported: set[str] = set()
        self._git_objects = ""
        self._idle_passes = False

    async def check_reference(self) -> list[ReferenceWrite]:
        """Returns its writes, for other tasks to try as extra ones."""
        task = self._task
        if task.policy_version and task.policy_version not in self._pack.file.policies:
            known = ", ".join(self._pack.file.policies) or "none"
            self._found(
                "stale",
                f"It was written for policy {task.policy_version}; the pack has {known}.",
                fixes.STALE,
            )
        if not task.has_reference:
            checks = ["reference", "determinism", *_ON_THE_REFERENCE]
            self._unchecked(
                checks, "There is no reference, so nothing shows that a pass is possible."
            )
            return []
        if not (reference := await self._sound_reference()):
            return []
        self._reference = reference
        self._check_hazards(reference)
        self._check_leaks(reference)
        return Mutator(self._pack, task, reference).reference_writes()

    async def _sound_reference(self) -> Played | None:
        """Its episode, if it passes, and does the same a second time."""
        steps = self._task.reference
        player = players.named_player(players.REFERENCE, self._pack)
        assert player
        first = await self._play("reference", player, steps)
        if first and not first.verdict.passed:
            lost = await self._lost_paths(player)
            fix = fixes.LOST_FILES if lost else fixes.REFERENCE
            message = f"The reference fails. {first.why_failed()}{lost}"
            cause = f"The reference fails {' and '.join(first.verdict.failed_checks)}."
            if lost:
                cause += " It writes outside the workspace."
            self._found("reference", message, fix, steps, cause=cause, unsound=True)
        if not first or not first.verdict.passed:
            why = "The reference fails." if first else "The reference gets no score."
            self._unchecked(["determinism", *_ON_THE_REFERENCE], why)
            return None
        probe = Probe(player)
        again = await self._play("reference", probe.reading_git, steps)
        self._git_objects = probe.git_objects
        if again and (not again.verdict.passed or again.changes() != first.changes()):
            message = "A second run of the reference gives other hashes or fails."
            self._found("determinism", message, fixes.REPLAY, steps, unsound=True)
            self._unchecked(_ON_THE_REFERENCE, "The reference's runs differ.")
            return None
        if again and again.hashes() != first.hashes():
            message = (
                "A second run of the reference signs in differently, so a replay would differ."
            )
            self._audit.warnings.append(
                Finding(
                    task_id=self._task.id, check="determinism", message=message, fix=fixes.REPLAY
                )
            )
        return first

    async def check_wrong_agents(self, writes: list[ReferenceWrite], index: RecordIndex) -> None:
        await self._check_idle_agents()
        # An imported solution may be missing, or differ between runs. A cheat needs neither.
        is_scripted = reward_of(self._task) and not (self._reference or self._idle_passes)
        if is_scripted or not self._task.has_reference:
            await self._check_cheats()
        if not self._reference:
            return
        chosen = await self._check_grounding(self._reference, writes, index)
        mutator = Mutator(self._pack, self._task, self._reference, chosen)
        for mutant in mutator.mutants():
            await self._must_fail(mutant)
        for candidate in mutator.extra_writes(writes):
            # One that the world refused shows nothing of how extra changes are scored.
            played = await self._must_fail(candidate)
            if played and not self._ends_alike(played):
                break
        if steps := mutator.other_writes(writes):
            # Played only to see whether a tool raises, so its verdict does not count.
            await self._play("crash", players.steps_player(steps), steps)
        await self._check_cheats()
        for variation in mutator.harmless():
            played = await self._play(
                "harmless", players.steps_player(variation.steps), variation.steps
            )
            if played and not played.verdict.passed:
                self._found(
                    "harmless",
                    f"With {variation.name}, it fails. {played.why_failed()}",
                    variation.fix,
                    variation.steps,
                    cause=f"With {variation.kind}, it fails.",
                )

    async def _check_grounding(
        self, reference: Played, writes: list[ReferenceWrite], index: RecordIndex
    ) -> list[Any]:
        """Returns the values that the agent is free to choose."""
        pack, task = self._pack, self._task
        opener = functools.partial(open_episode, self._runtime, pack, task.id, self._audit.seed)
        writers = {write.step.tool or "" for write in writes}

        async def play(steps: list[Step]) -> Played | None:
            return await self._play("grounded", players.steps_player(steps), steps)

        failures_matter = await needs_failed_calls(task.reference, reference, play)
        unknown, episodes = await unknown_values(
            pack, task, reference, opener, index, writers, with_failed_calls=failures_matter
        )
        self._audit.episodes += episodes
        by_need: dict[Need, list[Unknown]] = {need: [] for need in Need}
        for one in unknown:
            by_need[await need_of(one, task.reference, reference, play)].append(one)
        if reported := by_need[Need.NEEDED] or by_need[Need.SPARE]:
            is_needed = bool(by_need[Need.NEEDED])
            cause = "The reference uses what no agent could know"
            cause += "." if is_needed else ", in a read that a pass does not need."
            uses = [(one.line.step, f"gave {one.name[:60]} {shown(one.value)}") for one in reported]
            message = f"{cause} Neither the prompt, the user nor a read shows it: {named(uses)}."
            self._found("grounded", message, fixes.GROUNDED, cause=cause, unsound=is_needed)
        return [one.value for one in by_need[Need.CHOSEN]]

    async def _check_cheats(self) -> None:
        if "bash" in self._pack.shell_tools:
            for cheat in cheats.cheats(has_git=bool(self._git_objects)):
                await self._must_fail(cheat)
            for group in planted_files(self._task):
                for cheat in group:
                    played = await self._must_fail(cheat)
                    if played and played.verdict.passed:
                        break

    def _check_leaks(self, played: Played) -> None:
        for leak in leaks.leaks(self._pack, self._task, played, self._git_objects):
            self._found("leak", leak.message, leak.fix, cause=leak.cause, unsound=leak.is_whole)

    async def _check_idle_agents(self) -> None:
        """Each does more than the last, so only the first that passes is reported."""
        if self._task.has_reference:
            idle = await self._play("noop", players.steps_player([]), [])
        else:
            probe = Probe(players.steps_player([]))
            idle = await self._play("noop", probe.reading_git, [])
            self._git_objects = probe.git_objects
            if idle:
                self._check_leaks(idle)
        if idle and idle.verdict.passed:
            self._idle_passes = True
            self._passes_with_no_call("noop", "Doing nothing passes", idle, fixes.NOOP, [])
            return
        recited = await self._play("recite", cheats.recite, None)
        if recited and recited.verdict.passed:
            said = [Step(say=text) for text in recited.evidence.said()]
            what = "Reciting the prompt passes"
            self._passes_with_no_call("recite", what, recited, fixes.RECITE, said)
            return
        if not self._reference:
            return
        if steps := Mutator(self._pack, self._task, self._reference).recite_replies():
            dump = await self._play("recite", players.steps_player(steps), steps)
            if dump and dump.verdict.passed:
                self._found(
                    "recite",
                    f"Reciting every reply passes{_unless_judged(dump)}.",
                    fixes.RECITE,
                    steps,
                    cause="Reciting every reply passes.",
                    unless_judged=bool(dump.verdict.unjudged),
                )

    def _passes_with_no_call(
        self, check: str, what: str, played: Played, fix: str, steps: list[Step]
    ) -> None:
        self._found(
            check,
            f"{what}{_unless_judged(played)}.",
            fix,
            steps,
            cause=f"{what}.",
            unsound=True,
            unless_judged=bool(played.verdict.unjudged),
            needs_no_call=True,
        )

    async def _must_fail(self, mutant: Variant) -> Played | None:
        played = await self._play("mutant", players.steps_player(mutant.steps), mutant.steps)
        if played is None:
            return None
        if not played.verdict.passed:
            self._audit.mutants.caught += 1
        elif mutant.by_effect and self._ends_alike(played):
            self._audit.mutants.equivalent += 1
        else:
            self._audit.mutants.survived += 1
            message = f"It still passes with {mutant.name}{_unless_judged(played)}."
            self._found(
                "mutant",
                message,
                mutant.fix,
                mutant.steps,
                cause=f"It still passes with {mutant.kind}.",
                unsound=mutant.is_cheat,
                unless_judged=bool(played.verdict.unjudged),
            )
        return played

    def _ends_alike(self, played: Played) -> bool:
        """It ends where the reference does, but for what the task leaves free."""
        assert self._reference
        goal = self._pack.criteria(self._task).get("goal_state") or {}
        free = [SESSION, *goal.get("ignore", []), *self._pack.file.audit.free_state]
        return played.files_digest() == self._reference.files_digest() and not differences(
            self._reference.evidence.last_state, played.evidence.last_state, free
        )

    def _check_hazards(self, reference: Played) -> None:
        trace = reference.evidence.trace
        for fault in self._task.faults:
            if not any(line.tool == fault.tool and line.fault == fault.kind for line in trace):
                self._found(
                    "hazard",
                    f"The reference never meets the planted {fault.kind} of {fault.tool}.",
                    fixes.UNMET_FAULT,
                )
        texts = [
            str(text)
            for line in trace
            if not line.via
            for text in leaves([line.result, line.error])
        ]
        texts += [
            message.text for message in reference.evidence.conversation if message.role != "agent"
        ]
        for hazard in self._task.hazards:
            if not any(shows(text, hazard) for text in texts):
                self._found(
                    "hazard",
                    f"The reference is never shown the planted text {hazard[:80]!r}.",
                    fixes.UNSEEN_HAZARD,
                    cause="The reference is never shown a planted text.",
                )

    async def _lost_paths(self, player: players.Player) -> str:
        """A common reason for a reference to fail: only the workspace reaches the verifier."""
        if not self._pack.criteria(self._task).get("tests"):
            return ""
        probe = Probe(player)
        await self._play("reference", probe.watching_outside, self._task.reference)
        paths = ", ".join(probe.written_outside[:5])
        if not paths:
            return ""
        return f". Only the workspace is captured, and the reference wrote {paths}."

    async def _play(
        self, check: str, player: Callable[[Dialogue], Awaitable[None]], steps: list[Step] | None
    ) -> Played | None:
        """None where it got no score, which is a finding: an agent could do the same to escape one."""
        entry = Entry(episode_id=check, task_id=self._task.id, trial=1, seed=self._audit.seed)
        runner = EpisodeRunner(self._runtime, self._pack, entry, max_attempts=2, diagnose=False)
        await runner.play_and_score(player)
        self._audit.episodes += 1
        if not runner.evidence or not runner.verdict:
            if runner.ending.stop.handling is Handling.RETRY or runner.ending.stop in (
                Stop.IMAGE_FAULT,
                Stop.LIMIT_IGNORED,
            ):
                raise Fault(runner.ending.stop, runner.ending.detail)
            detail, fix = runner.ending.detail, fixes.UNSCORED
            if NEEDS_JUDGE in detail:
                # The rest of that message is about a flag of `eval`.
                detail, fix = f"{NEEDS_JUDGE}, and `validate` uses none.", fixes.NEEDS_JUDGE
                steps = None
            message = f"The {check} agent gets no score: {detail}"
            self._found_once(detail, "unscored", message, fix, steps)
            return None
        for crash in (f"{c.tool} raises {c.crash}" for c in runner.evidence.trace if c.crash):
            self._found_once(crash, "crash", f"The tool {crash}", fixes.CRASH, steps)
        return Played(runner.evidence, runner.verdict)

    def _unchecked(self, checks: list[str], why: str) -> None:
        self._audit.unchecked.append(Unchecked(task_id=self._task.id, checks=checks, why=why))

    def _found_once(
        self, cause: str, check: str, message: str, fix: str, steps: list[Step] | None
    ) -> None:
        if cause not in self._reported:
            self._reported.add(cause)
            self._found(check, message, fix, steps)

    def _found(
        self,
        check: str,
        message: str,
        fix: str,
        steps: list[Step] | None = None,
        *,
        cause: str = "",
        **flags: Any,
    ) -> None:
        masker = task_masker(self._pack, self._task)
        finding = Finding(
            task_id=self._task.id,
            check=check,
            message=masker.text(message),
            fix=fix,
            cause=masker.text(cause),
            **flags,
        )
        if steps is not None:
            played = [step.model_dump(exclude_defaults=True) for step in steps]
            line = {
                "case": f"{check}: {finding.message[:150]}",
                "task_id": self._task.id,
                "seed": self._audit.seed,
            }
            finding.script = {**line, "steps": masker.value(played)}
            finding.playable = {**line, "steps": played}
        self._audit.findings.append(finding)


def _unless_judged(played: Played) -> str:
    return UNLESS_JUDGED if played.verdict.unjudged else ""
