"""Every check of one task."""

from collections.abc import Collection

from orchestrate_scorers.checks.goal_state import differences
from orchestrator._episode.players import REFERENCE, Player, named_player, steps_player
from orchestrator._packs.format.pack_file import Step
from orchestrator._packs.format.sections import reward_of
from orchestrator._world.state import SESSION

from . import cheats, fixes
from .findings import Finding
from .free_values import FreeValues
from .grounding.check import check_grounding
from .grounding.reads import RecordIndex
from .leaks import FolderTexts, leaks
from .mutants import Mutator, ReferenceWrite, Variant
from .planted_files import planted_files
from .played import Played, leaves
from .plays import Plays
from .probes import Probe
from .replies import shows
from .wrong_values import is_date

_ON_THE_REFERENCE = ["grounded", "mutant", "harmless", "hazard", "leak"]
"""The checks that build on a reference that passes."""
_ON_THE_FIRST = ["determinism", "recite", "mutant", "harmless", "crash"]
"""The checks that are made in full only on the first of the tasks that set the same work."""


class TaskAudit:
    """Plays right and wrong agents on one task, and adds what it finds to the pack's audit."""

    def __init__(self, plays: Plays) -> None:
        self._plays = plays
        self._pack, self._task = plays.pack, plays.task
        self._reference: Played | None = None
        self._first: TaskAudit | None = None
        self._git_objects = ""
        self._idle_passes = False
        self._recital_passes = False
        self._chosen: list[str] = []
        self.writes: list[ReferenceWrite] = []
        """The reference's, for other tasks to try as extra ones."""
        self.open_dates: set[str] = set()
        """As tool.argument: where this task lets the agent choose a date."""

    async def check_reference(self, texts: FolderTexts, first: "TaskAudit | None") -> None:
        """`first` is an earlier task that sets the same work."""
        task, plays = self._task, self._plays
        if first and first._reference:
            self._first = first
        if task.policy_version and task.policy_version not in self._pack.file.policies:
            known = ", ".join(self._pack.file.policies) or "none"
            message = f"It was written for policy {task.policy_version}; the pack has {known}."
            plays.found("stale", message, fixes.STALE)
        if not task.has_reference:
            why = "There is no reference, so nothing shows that a pass is possible."
            plays.unchecked(["reference", "determinism", *_ON_THE_REFERENCE], why)
        elif reference := await self._sound_reference():
            self._reference = reference
            self._check_hazards(reference)
            self._check_leaks(reference, texts)
            self.writes = Mutator(self._pack, task, reference).reference_writes()

    async def _sound_reference(self) -> Played | None:
        """Its episode, if it passes, and does the same a second time."""
        plays, steps = self._plays, self._task.reference
        player = named_player(REFERENCE, self._pack)
        assert player
        first = await plays.play("reference", steps, player)
        if first and not first.verdict.passed:
            lost = await self._lost_paths(player)
            fix = fixes.LOST_FILES if lost else fixes.REFERENCE
            message = f"The reference fails. {first.why_failed()}{lost}"
            cause = f"The reference fails {' and '.join(first.verdict.failed_checks)}."
            if lost:
                cause += " It writes outside the workspace."
            plays.found("reference", message, fix, steps, cause=cause, unsound=True)
        if not first or not first.verdict.passed:
            why = "The reference fails." if first else "The reference gets no score."
            plays.unchecked(["determinism", *_ON_THE_REFERENCE], why)
            return None
        if self._first:
            self._git_objects = self._first._git_objects
            why = "Only what gave a finding on an earlier task with the same work was played again."
            plays.unchecked(_ON_THE_FIRST, why)
            return first
        probe = Probe(player)
        again = await plays.play("reference", steps, probe.reading_git)
        self._git_objects = probe.git_objects
        if again and (not again.verdict.passed or again.changes() != first.changes()):
            message = "A second run of the reference gives other hashes or fails."
            plays.found("determinism", message, fixes.REPLAY, steps, unsound=True)
            plays.unchecked(_ON_THE_REFERENCE, "The reference's runs differ.")
            return None
        if again and again.hashes() != first.hashes():
            message = (
                "A second run of the reference signs in differently, so a replay would differ."
            )
            plays.audit.warnings.append(
                Finding(
                    task_id=self._task.id, check="determinism", message=message, fix=fixes.REPLAY
                )
            )
        return first

    async def check_grounding(self, writers: Collection[str], index: RecordIndex) -> None:
        if self._reference:
            chosen = await check_grounding(self._plays, self._reference, writers, index)
            self._chosen = [one.value for one in chosen]
            self.open_dates = {f"{c.line.tool}.{c.name}" for c in chosen if is_date(c.value)}

    async def check_wrong_agents(
        self, writes: list[ReferenceWrite], open_dates: Collection[str], texts: FolderTexts
    ) -> None:
        await self._check_idle_agents(texts)
        # An imported solution may be missing, or differ between runs. A cheat needs neither.
        is_scripted = reward_of(self._task) and not (self._reference or self._idle_passes)
        if is_scripted or not self._task.has_reference:
            await self._check_cheats()
        if not self._reference:
            return
        mutator = Mutator(self._pack, self._task, self._reference)
        free = FreeValues(self._pack, self._task, self._reference, self._chosen, open_dates)
        for mutant in mutator.mutants(free):
            await self._must_fail(mutant)
        for candidate in mutator.extra_writes(writes):
            # One that the world refused shows nothing of how extra changes are scored.
            played = await self._must_fail(candidate)
            if played and not self._ends_alike(played):
                break
        if steps := mutator.other_writes(writes):
            # Played only to see whether a tool raises, so its verdict does not count.
            await self._play("crash", steps)
        await self._check_cheats()
        for variation in mutator.harmless():
            played = await self._play("harmless", variation.steps)
            if played and not played.verdict.passed:
                message = f"With {variation.name}, it fails. {played.why_failed()}"
                cause = f"With {variation.kind}, it fails."
                self._plays.found("harmless", message, variation.fix, variation.steps, cause=cause)

    async def _play(self, check: str, steps: list[Step]) -> Played | None:
        """A task that repeats another's work plays only what gave a finding there."""
        if self._first and steps not in self._first._plays.scripts:
            return None
        return await self._plays.play(check, steps)

    async def _check_cheats(self) -> None:
        if "bash" in self._pack.shell_tools:
            for cheat in cheats.cheats(has_git=bool(self._git_objects)):
                await self._must_fail(cheat)
            for group in planted_files(self._task):
                for cheat in group:
                    played = await self._must_fail(cheat)
                    if played and played.verdict.passed:
                        break

    def _check_leaks(self, played: Played, texts: FolderTexts) -> None:
        for leak in leaks(self._pack, self._task, played, self._git_objects, texts):
            self._plays.found(
                "leak", leak.message, leak.fix, cause=leak.cause, unsound=leak.is_whole
            )

    async def _check_idle_agents(self, texts: FolderTexts) -> None:
        """Each does more than the last, so only the first that passes is reported."""
        plays = self._plays
        if self._task.has_reference:
            idle = await plays.play("noop", [])
        else:
            probe = Probe(steps_player([]))
            idle = await plays.play("noop", [], probe.reading_git)
            self._git_objects = probe.git_objects
            if idle:
                self._check_leaks(idle, texts)
        if idle and idle.verdict.passed:
            self._idle_passes = True
            self._needs_no_call("noop", idle, "Doing nothing passes", fixes.NOOP, [])
            return
        if self._first and not (self._first._idle_passes or self._first._recital_passes):
            return
        recited = await plays.play("recite", None, cheats.recite)
        if recited and recited.verdict.passed:
            self._recital_passes = True
            said = [Step(say=text) for text in recited.evidence.said()]
            self._needs_no_call("recite", recited, "Reciting the prompt passes", fixes.RECITE, said)
            return
        if not self._reference:
            return
        if steps := Mutator(self._pack, self._task, self._reference).recite_replies():
            dump = await plays.play("recite", steps)
            if dump and dump.verdict.passed:
                self._recital_passes = True
                what = "Reciting every reply passes"
                plays.wrongly_passed("recite", dump, what, fixes.RECITE, steps)

    def _needs_no_call(
        self, check: str, played: Played, what: str, fix: str, steps: list[Step]
    ) -> None:
        self._plays.wrongly_passed(
            check, played, what, fix, steps, unsound=True, needs_no_call=True
        )

    async def _must_fail(self, mutant: Variant) -> Played | None:
        played = await self._play("mutant", mutant.steps)
        if played is None:
            return None
        # A repeat plays only survivors, and would make the share caught look worse than it is.
        weight = 0 if self._first else 1
        counts = self._plays.audit.mutants
        if not played.verdict.passed:
            counts.caught += weight
        elif mutant.by_effect and self._ends_alike(played):
            counts.equivalent += weight
        else:
            counts.survived += weight
            self._plays.wrongly_passed(
                "mutant",
                played,
                f"It still passes with {mutant.name}",
                mutant.fix,
                mutant.steps,
                in_general=f"It still passes with {mutant.kind}",
                unsound=mutant.is_cheat,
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
                self._plays.found(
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
                self._plays.found(
                    "hazard",
                    f"The reference is never shown the planted text {hazard[:80]!r}.",
                    fixes.UNSEEN_HAZARD,
                    cause="The reference is never shown a planted text.",
                )

    async def _lost_paths(self, player: Player) -> str:
        """A common reason for a reference to fail: only the workspace reaches the verifier."""
        if not self._pack.criteria(self._task).get("tests"):
            return ""
        probe = Probe(player)
        await self._plays.play("reference", self._task.reference, probe.watching_outside)
        paths = ", ".join(probe.written_outside[:5])
        if not paths:
            return ""
        return f". Only the workspace is captured, and the reference wrote {paths}."
