"""Looks into one failed episode, from its first replay to its finding."""

import asyncio

from orchestrate_scorers.evidence import Evidence
from orchestrator._episode.job import Entry
from orchestrator._episode.players import steps_player
from orchestrator._episode.prefix import Diverged, why_inexact
from orchestrator._episode.results import Result
from orchestrator._episode.stops import Stop
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backend import Runtime

from .acts import calls_in
from .causes import cause_of
from .edits import edit_of
from .findings import Finding, verdict_digest
from .replays import Replayed, Replays, Unscored, scored
from .search import Search, Tried

DID_NOTHING = "did nothing at all"
NO_SMALL_CHANGE = "still failed after every small change that was tried"
NOT_REPLAYABLE = "could not be replayed"
JUDGED = "failed by a judge's verdict, which a replay cannot test"
_OWN_ENDINGS = (Stop.TERMINAL_TOOL, Stop.FINAL_ANSWER, Stop.USER_ENDED)


def unexplained(result: Result, cause: str, note: str = "") -> Finding:
    return Finding(
        episode_id=result.episode_id,
        task_id=result.task_id,
        cause=cause,
        note=note,
        verdict_digest=verdict_digest(result),
    )


class Explainer:
    """Finds the causes of a run's failures. Each task's reference is played once for them all."""

    def __init__(self, runtime: Runtime, pack: Pack, most_plays: int) -> None:
        self._runtime, self._pack, self._most_plays = runtime, pack, most_plays
        self._references: dict[tuple[str, int], asyncio.Task[Replayed | None]] = {}

    async def finding(self, result: Result, recorded: Evidence) -> Finding:
        """Raises `Fault` where the machine is to blame."""
        replays = Replays(self._runtime, self._pack, result, recorded)
        if _did_anything(recorded, replays.task):
            finding = await self._searched(replays, recorded)
        else:
            finding = unexplained(result, DID_NOTHING)
        notes = [finding.note]
        if result.stop_reason not in _OWN_ENDINGS:
            notes.append(f"The episode was stopped by {result.stop_reason}.")
        if result.fork and finding.step and finding.step < result.fork.step:
            notes.append("That step is the origin's, from before the fork.")
        finding.note = task_masker(self._pack, replays.task).text(" ".join(filter(None, notes)))
        finding.plays = replays.plays
        return finding

    async def _searched(self, replays: Replays, recorded: Evidence) -> Finding:
        result = replays.result
        try:
            base = await replays.unchanged()
        except Diverged as difference:
            how = f"it differs at step {difference.step}, in {difference.what}"
            return _unlike_its_record(replays, recorded, how)
        except Unscored as error:
            if recorded._judgements:
                return unexplained(result, JUDGED)
            return unexplained(result, NOT_REPLAYABLE, f"Its replay got no score: {error}")
        was, now = set(result.failed_checks), set(base.verdict.failed_checks)
        if was - now and recorded._judgements:
            return unexplained(result, JUDGED, f"Only the judge fails {_listed(was - now)}.")
        if was - now or (now - was and not recorded._judgements):
            how = f"it fails {_listed(now)}, where it had failed {_listed(was)}"
            return _unlike_its_record(replays, recorded, how)

        search = Search(replays, base, await self._reference(replays), self._most_plays)
        if found := await search.run():
            return self._explained(replays, found, search.excused)
        note = ""
        if search.was_cut_short:
            note = f"Not every change fitted into --max-plays {self._most_plays}."
        elif not replays.task.has_reference:
            note = "Its task has no reference to draw changes from."
        return unexplained(result, NO_SMALL_CHANGE, note)

    def _explained(self, replays: Replays, found: list[Tried], excused: set[str]) -> Finding:
        masker = task_masker(self._pack, replays.task)
        # It learns what the world made up, and what the agent gave as a secret.
        for tried in found:
            for line in [*tried.base.evidence.trace, *tried.outcome.evidence.trace]:
                masker.line(line)
        verdict = found[-1].outcome.verdict
        unread = [*verdict.unjudged, *excused]
        if replays.result.words == "judged":
            unread += verdict.rests_on_matching
        mistakes = [one for one in found if _is_a_mistake(one, replays.result)] or found
        mistakes.sort(key=lambda tried: tried.change.step)
        causes = dict.fromkeys(cause_of(tried, self._pack) for tried in mistakes)
        finding = unexplained(replays.result, ", and ".join(causes))
        finding.step = mistakes[0].change.step
        found = sorted(found, key=lambda tried: tried.change.step)
        finding.changes = [edit_of(tried.change, masker.for_remarks()) for tried in found]
        finding.upper_bound = sorted(set(unread))
        return finding

    async def _reference(self, replays: Replays) -> Replayed | None:
        key = replays.task.id, replays.result.seed
        if key not in self._references:
            self._references[key] = asyncio.ensure_future(self._play_reference(*key))
        if not (played := await self._references[key]):
            return None
        acts = replays.acts_of(played.evidence)
        calls = calls_in(acts)
        if len(calls) == 1 and calls[0].line.tool in self._pack.shell_tools:
            return None  # That one command is the whole solution, and so no small change.
        return Replayed(played.evidence, played.verdict, acts)

    async def _play_reference(self, task_id: str, seed: int) -> Replayed | None:
        steps = self._pack.tasks(seed)[task_id].reference
        entry = Entry(episode_id="reference", task_id=task_id, trial=1, seed=seed)
        if not steps:
            return None
        try:
            runner = await scored(self._runtime, self._pack, entry, steps_player(steps))
        except Unscored:
            return None
        assert runner.evidence
        assert runner.verdict
        return Replayed(runner.evidence, runner.verdict, [])


def _is_a_mistake(tried: Tried, result: Result) -> bool:
    """Words that only had to follow the other change are none."""
    return tried.change.involves_a_call or not tried.mended.isdisjoint(result.failed_checks)


def _did_anything(recorded: Evidence, task: Task) -> bool:
    greeting = task.user.greeting if task.user else None
    has_spoken = any(text != greeting for text in recorded.said())
    return has_spoken or any(line.actor == "agent" for line in recorded.trace)


def _listed(checks: set[str]) -> str:
    return ", ".join(sorted(checks)) or "no check"


def _unlike_its_record(replays: Replays, recorded: Evidence, how: str) -> Finding:
    note = f"Replayed unchanged, {how}."
    if why := why_inexact(recorded.trace, replays.pack):
        note += f" That may be because {why}."
    return unexplained(replays.result, NOT_REPLAYABLE, note)
