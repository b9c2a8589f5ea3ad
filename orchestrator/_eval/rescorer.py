"""Scores one run's stored evidence as another run scores its own. No agent runs."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from orchestrate_scorers import workspace
from orchestrate_scorers.checks.hidden_tests import hidden_tests
from orchestrate_scorers.evidence import Evidence, TraceLine
from orchestrate_scorers.judgement import Judgement
from orchestrate_scorers.judges.questions import JUDGED
from orchestrate_scorers.judges.words import points
from orchestrate_scorers.judges.words.rulings import NAME as WORDS
from orchestrate_scorers.score import Scorer
from orchestrate_scorers.verdict import ScoringError, Verdict
from orchestrator._episode.events import Finished
from orchestrator._episode.job import Entry, Prices
from orchestrator._episode.judging import Judge
from orchestrator._episode.outcome import Outcome
from orchestrator._episode.results import Result, Usage, Usages
from orchestrator._episode.stops import Ending, Fault, Stop
from orchestrator._episode.variants.outcome import judge_with_variant
from orchestrator._episode.verify.hidden_tests import verified
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.hosts import AskedHosts, require_consent, require_same_hosts, with_hosts
from orchestrator._packs.masks import task_masker
from orchestrator._redaction.masking import Masker
from orchestrator._sandbox.backend import Runtime
from orchestrator._settings import ModelSettings
from orchestrator._store import compatibility, same_scoring
from orchestrator._store.compatibility import Identity
from orchestrator._store.reader import RunFolder
from orchestrator._store.writer import RunWriter

from .direct import direct_runtime
from .lost_values import MaskedEpisode, RestsOnLostValue
from .rescoring_work import AtHand, Work
from .reverifying import has_new_service_checks, was_never_verified

_PLAY_AGAIN = "so it must be played again"

NewJudge = Callable[[], tuple[Judge, Callable[[], Usage]]]
"""Makes a judge for one episode, and a way to learn what it used."""


class _NeedsPlaying(Ending):
    """The ending of an episode whose evidence cannot answer the new scoring."""


@dataclass(frozen=True)
class Rescored:
    """An episode with its new scores, masked as the new run stores it."""

    finished: Finished
    trace: list[TraceLine]
    needs_playing: bool = False
    """Its evidence cannot answer the new scoring, though nothing is at fault."""

    def write(self, writer: RunWriter) -> None:
        writer.keep_result(self.write_evidence(writer))

    def write_evidence(self, writer: RunWriter) -> Result:
        episode_id = self.finished.result.episode_id
        writer.started(episode_id)
        writer.keep_trace(episode_id, self.trace)
        return writer.keep_evidence(self.finished)


@dataclass(frozen=True)
class Rescorer:
    """Takes the episodes of `source`, whose identity is `old`, and scores them by `new`'s pack."""

    source: RunFolder
    old: Identity
    new: Identity
    work: Work
    runtime: Runtime | None
    new_judge: NewJudge | None
    voided_by: Collection[str]
    """An episode gets no score if it was played with another of these aspects."""

    async def rescored(self, result: Result) -> Rescored:
        was, task = (run.pack.tasks(result.seed)[result.task_id] for run in (self.old, self.new))
        as_played = task_masker(self.old.pack, was)
        states = [
            self.new.pack.shared_state(task.initial_state_ref),
            self.old.pack.shared_state(was.initial_state_ref),
        ]
        evidence = self.source.unmasked_evidence(result, as_played, states)
        if evidence is None:
            finished = Finished(result=result, stored_evidence=None)
            return Rescored(finished, self.source.trace(result.episode_id))
        masker = task_masker(self.new.pack, task)
        played_as = compatibility.played_as(result, self.old, self.new)
        usage, verdict = dict(result.usage), None
        ending: Ending
        changed = next((name for name in self.voided_by if name in played_as), None)
        if not changed and has_new_service_checks(self.old.pack, was, self.new.pack, task):
            changed = "hidden tests of its services"
        if changed:
            why = f"the task's {changed} changed, {_PLAY_AGAIN}"
            ending, evidence = _NeedsPlaying(Stop.TASK_CHANGED, why), None
            trace = self.source.trace(result.episode_id)
        else:
            # Masked anew, since only this pack's values can be put back from now on.
            trace = [masker.line(line) for line in evidence.trace]
            ending, evidence, verdict = await self._scored(
                result, task, evidence, masker, usage, as_played.lost
            )
        finished = Outcome(
            pack=self.new.pack,
            entry=Entry(**result.model_dump(include=set(Entry.model_fields) - {"steps"})),
            masker=masker,
            ending=ending,
            evidence=evidence,
            verdict=verdict,
            variant=result.variant if evidence else None,
            usage=usage,
            attempts=result.attempts,
            seconds=result.seconds,
        ).stored()
        kept = {
            "played_as": played_as if evidence else {},
            "simulator_version": result.simulator_version,
            # This was taken before masking, so it cannot be worked out from the stored files.
            "workspace_digest": result.workspace_digest if evidence else None,
        }
        result = finished.result.model_copy(update=kept)
        finished = finished.model_copy(update={"result": result})
        return Rescored(finished, trace, needs_playing=isinstance(ending, _NeedsPlaying))

    async def _scored(
        self,
        result: Result,
        task: Task,
        evidence: Evidence,
        masker: Masker,
        usage: Usages,
        lost: Collection[str],
    ) -> tuple[Ending, Evidence, Verdict | None]:
        """Notes what the judge used in `usage`. `lost` are the tokens that remain in the evidence."""
        pack, verifying = self.new.pack, task.id in self.work.to_verify
        criteria, scorers = pack.criteria(task), pack.scorers(result.seed)
        try:
            final_scorers = self._despite_masking(result, evidence, lost, verifying)
            if self.runtime and verifying:
                evidence = await verified(self.runtime, pack, task, evidence)
            elif was_never_verified(result, pack, task, evidence):
                raise Fault(Stop(result.stop_reason), result.detail)  # type: ignore[call-arg]
            evidence = replace(evidence, _judgements=self._standing(task, evidence))
            if self.new_judge and (task.id in self.work.to_judge or task.id in self.work.to_read):
                kept = self._not_to_ask_again(task, evidence)
                model, used = self.new_judge()
                told = self.old.pack.instructions(self.old.pack.tasks(result.seed)[task.id])
                evidence, failure = await model.add_judgements(
                    evidence, told, criteria, scorers, masker, kept, result.variant
                )
                usage["judge"] = _together(usage.get("judge", Usage()), used()) if kept else used()
                if failure:
                    raise failure
            verdict = judge_with_variant(evidence, criteria, final_scorers, result.variant)
        except RestsOnLostValue as scorer:
            why = f"{scorer} rests on a value that is stored masked, {_PLAY_AGAIN}"
            return _NeedsPlaying(Stop.SCORER_FAULT, why), evidence, None
        except Fault as fault:
            return fault.ending, evidence, None
        except ScoringError as error:
            return Ending(Stop.SCORER_FAULT, str(error)), evidence, None
        if verifying and _failed_on_masked_files(result, evidence, verdict):
            why = f"the tests fail on files that are stored masked, {_PLAY_AGAIN}"
            return _NeedsPlaying(Stop.SCORER_FAULT, why), evidence, None
        if result.stop_reason == Stop.REPEATED_WRITE and not verdict.passed:
            return Ending(Stop.REPEATED_WRITE, result.detail), evidence, None
        detail = result.detail if result.status == "scored" else ""
        return Ending(Stop(evidence.stop_reason), detail), evidence, verdict  # type: ignore[call-arg]

    def _standing(self, task: Task, evidence: Evidence) -> list[Judgement]:
        """Words count as judged only by the new run's own judge."""
        reader = self.new.manifest.models.get("judge")
        name = reader.requested if reader and task.id not in self.work.to_match else None
        return [one for one in evidence._judgements if one.judge != WORDS or one.model == name]

    def _not_to_ask_again(self, task: Task, evidence: Evidence) -> list[Judgement]:
        """New questions about words leave the other verdicts as they are, and the reverse."""
        others_stand = task.id not in self.work.to_judge and same_scoring.same_judge(
            self.old.manifest, self.new.manifest
        )
        words_stand = task.id not in self.work.to_read
        return [
            one
            for one in evidence._judgements
            if not one.error and (words_stand if one.judge == WORDS else others_stand)
        ]

    def _despite_masking(
        self, result: Result, evidence: Evidence, lost: Collection[str], verifying: bool
    ) -> list[Scorer]:
        stored = self.source.stored_evidence(result.episode_id) if lost else None
        if not stored or result.status != "scored":
            return self.new.pack.scorers(result.seed)
        # A judge only ever sees tokens.
        anew = [*JUDGED, hidden_tests] if verifying else JUDGED
        task = self.new.pack.tasks(result.seed)[result.task_id]
        loses_rulings = len(self._standing(task, evidence)) < len(evidence._judgements)
        stale = list(points.SCORERS.values()) if loses_rulings else []
        return MaskedEpisode(result, evidence, stored.scores, lost).scorers(
            self.old, self.new, anew, stale
        )


@contextlib.contextmanager
def open_rescorer(
    source: RunFolder,
    old: Identity,
    new: Identity,
    work: Work,
    at_hand: AtHand,
    voided_by: Collection[str] = (),
) -> Iterator[Rescorer]:
    """Opens a judge and an engine only if the work calls for them."""
    new_judge, runtime = None, None
    if (work.to_judge or work.to_read) and at_hand.judge:
        new_judge = _judges(at_hand.judge, at_hand.parallel, new.manifest.prices)
    with contextlib.ExitStack() as stack:
        if work.to_verify:
            tasks = [
                new.pack.tasks(seed)[task_id]
                for task_id in work.to_verify
                for seed in old.tasks[task_id].digests
            ]
            settings = with_hosts(new.manifest.sandbox_settings, at_hand.hosts)
            allowed = [*new.manifest.allow_host, *new.manifest.allow_verifier_host]
            require_same_hosts(source.path, AskedHosts(verifier=allowed), settings)
            require_consent(new.pack, tasks, settings, verifying_only=True)
            runtime = stack.enter_context(direct_runtime(new.pack, tasks, settings))
        yield Rescorer(source, old, new, work, runtime, new_judge, voided_by)


def _judges(settings: ModelSettings, parallel: int, prices: Prices) -> NewJudge:
    # Imported here, since Inspect takes seconds to load.
    from orchestrator._inspect.models.bill import Bill
    from orchestrator._inspect.models.judge import ModelJudge
    from orchestrator._inspect.models.opening import open_model

    model = open_model(settings, parallel, "judge")

    def new() -> tuple[Judge, Callable[[], Usage]]:
        bill = Bill()
        one = ModelJudge(model, settings.name, attempts=3)
        return one.judge, lambda: bill.usage(prices).get("judge", Usage())

    return new


def _together(*both: Usage) -> Usage:
    """The cost is unknown if that of any token is."""
    counts = Usage.model_fields.keys() - {"cost_usd", "models"}
    costs = [one.cost_usd for one in both if one.total_tokens]
    return Usage(
        **{name: sum(getattr(one, name) for one in both) for name in counts},
        cost_usd=sum(filter(None, costs)) if costs and None not in costs else None,
        models=list(dict.fromkeys(name for one in both for name in one.models)),
    )


def _failed_on_masked_files(result: Result, evidence: Evidence, verdict: Verdict) -> bool:
    """A masked value that the pack does not hold is lost, and that is not the agent's fault."""
    files, tests = evidence.last_files, verdict.scores.get("tests_passed")
    altered = files is not None and workspace.digest(files) != result.workspace_digest
    return altered and tests is not None and tests.value is False
