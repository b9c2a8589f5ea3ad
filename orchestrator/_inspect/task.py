"""A pack as an Inspect task: each episode is a sample, and the agent a solver."""

import functools
import statistics
from collections.abc import Callable

from inspect_ai import SampleSource, Task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ModelOutput,
    get_model,
)
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from orchestrator._agents.outside import OutsideAgent, OutsidePlayer
from orchestrator._episode import players
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.events import Event, Finished, Started
from orchestrator._episode.job import Entry, Job
from orchestrator._episode.judging import Judge
from orchestrator._episode.program import ProgramRuntime
from orchestrator._episode.recorded_player import script_player
from orchestrator._episode.results import Usages
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Stop
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._redaction.masking import Masker
from orchestrator._sandbox.backend import Runtime

from .agents.model_agent import play_model
from .agents.prompts import prompts_noted
from .agents.reported_charge import add_reported
from .agents.solver_agent import SolverAgent
from .log_masking import mask_sample
from .messages import as_history, as_messages
from .models.bill import Bill
from .models.calls import model_rules
from .models.guided_user import ModelGuidedUser
from .models.judge import ModelJudge
from .models.live_events import report_calls
from .models.opening import open_model
from .models.prompted_user import model_user
from .models.reply_cache import EpisodeCache
from .models.traffic import is_hung, watch_all_in_episodes
from .sandbox.episode_sandbox import SANDBOX_TYPE
from .tools import is_bedrock


class EpisodeError(Exception):
    """Marks the sample as an error in Inspect's log."""


class PackTask:
    """Plays a job's episodes as Inspect's samples. Plain `inspect eval` has a subclass."""

    def __init__(
        self, job: Job, pack: Pack, runtime: Runtime, emit: Callable[[Event], None]
    ) -> None:
        self.job, self.pack, self._runtime, self._emit = job, pack, runtime, emit
        self._player = None if job.program else players.named_player(job.agent, pack)
        watch_all_in_episodes()
        slots = job.execution.parallel
        self.user_models = {
            name: open_model(user, slots, "user") for name, user in job.models.simulators().items()
        }
        self._judge_model = None
        if job.models.judge:
            self._judge_model = open_model(job.models.judge, slots, "judge")
        self._solver: SolverAgent | None = None
        self._outside: OutsideAgent | None = None
        if (job.foreign_agent or job.service) and not job.program:
            from .agents.loading import load_agent  # Slow to load, and ours need none of it.

            agent = load_agent(job, pack)
            if isinstance(agent, SolverAgent):
                self._solver = agent
            else:
                self._outside = agent
        # Kept here, not in the sample, where a solver could read the script or forge a score.
        self._entries: dict[str, tuple[Entry, Masker]] = {}
        self._finished: dict[str, Finished] = {}

    @property
    def has_solver(self) -> bool:
        return self._solver is not None

    def close(self) -> None:
        if self._outside:
            self._outside.close()

    def sample(self, entry: Entry) -> Sample:
        task = self.pack.tasks(entry.seed)[entry.task_id]
        masker = task_masker(self.pack, task)
        self._entries[entry.episode_id] = entry, masker
        # A solver can read this, and a conversation's goal is not for the agent's eyes.
        opening = "A conversation." if task.user else masker.text(task.goal)
        return Sample(id=entry.episode_id, input=opening)

    def task(self, samples: SampleSource | list[Sample]) -> Task:
        @solver(name="episode")
        def episode() -> Solver:
            # Inspect sets attributes on these, which a method does not allow.
            async def solve(state: TaskState, generate: Generate) -> TaskState:
                return await self.solve(state, generate)

            return solve

        @scorer(metrics=[means()], name="orchestrate")
        def scores() -> Scorer:
            async def score(state: TaskState, target: Target) -> Score:
                return self.score(state)

            return score

        uses_sandbox = self.pack.file.shell and self._solver
        return Task(
            dataset=samples,
            solver=episode(),
            scorer=scores(),
            sandbox=SANDBOX_TYPE if uses_sandbox else None,
            name=self.pack.name,
            version=self.pack.file.version,
            metadata={"run_id": self.job.run_id, "agent": self.job.agent},
        )

    async def solve(self, state: TaskState, generate: Generate) -> TaskState:
        entry, masker = self._entries.pop(str(state.sample_id))
        player = self._player if entry.steps is None else script_player(entry)
        program = self.job.program
        containers = None
        if program:
            from .agents.program_agent import play_program  # Other runs need none of the relay.

            containers = ProgramRuntime(self._runtime, program)
        outside = None
        if self._outside:
            outside = OutsidePlayer(self._outside, entry.episode_id)
            player = outside.play

        async def under_inspect(dialogue: Dialogue) -> None:
            dialogue.handover.note_informed()
            _start_afresh(state, dialogue)
            with model_rules(dialogue.episode), prompts_noted(dialogue.episode):
                if program and containers:
                    await play_program(program, self.job.set_up, containers.container, dialogue)
                elif self._solver:
                    await self._solver.play(dialogue, state, generate)
                else:
                    await play_model(dialogue, state)

        bill = Bill()
        cache = EpisodeCache(self.pack.name, entry) if self.job.execution.cache else None

        async def play(dialogue: Dialogue) -> None:
            if cache:
                cache.clock = dialogue.episode.clock
            dialogue.on_usage = functools.partial(add_reported, bill)
            await (player or under_inspect)(dialogue)

        def emit(event: Event) -> None:
            if cache and isinstance(event, Started):
                cache.begin_attempt()
            if isinstance(event, Finished) and event.result.stop_reason == Stop.PROVIDER_OUTAGE:
                event = event.model_copy(update={"provider_hung": self._has_hung_model()})
            if isinstance(event, Finished) and outside:
                versions = sorted(map(masker.text, outside.versions))
                event = event.model_copy(update={"agent_versions": versions})
            self._emit(event)

        def usage() -> Usages:
            used = bill.usage(self.job.prices)
            return cache.noted_in(used) if cache else used

        runner = EpisodeRunner(
            self._runtime,
            self.pack,
            entry,
            emit=emit,
            max_attempts=self.job.execution.attempts,
            usage=usage,
            is_hung=self._has_hung_model,
            judge=self.judge(),
            agents_runtime=containers,
            recording=self.job.recording,
        )
        runner.masker = masker
        report_calls(runner)
        if self.job.agent in players.OURS or program:  # No code of the agent's runs here.
            runner.on_crash = Stop.INTERNAL_FAULT
        if user_model := self.user_models.get(entry.simulator or ""):
            runner.user_factory = functools.partial(model_user, model=user_model)
            if self.job.models.guided:
                runner.user_factory = functools.partial(
                    ModelGuidedUser, model=user_model, mask=masker.text
                )
        if outside:
            runner.after_play = outside.let_go
        try:
            finished = await runner.run(play)
            if cache and runner.evidence:
                cache.keep("agent", "user")
                if not any(judgement.error for judgement in runner.evidence._judgements):
                    cache.keep("judge")
            if (player or program) and runner.evidence:
                state.messages = as_messages(runner.evidence.conversation, runner.evidence.trace)
        finally:
            mask_sample(state, runner.masker)
        result = finished.result
        state.metadata.update(
            result.model_dump(include={"task_id", "family", "trial", "stop_reason"})
        )
        if result.status == "error":
            raise EpisodeError(f"{result.stop_reason}: {result.detail}")
        self._finished[entry.episode_id] = finished
        return state

    def judge(self) -> Judge | None:
        if not (self._judge_model and self.job.models.judge):
            return None
        return ModelJudge(
            self._judge_model, self.job.models.judge.name, self.job.execution.attempts
        ).judge

    def _has_hung_model(self) -> bool:
        models = [get_model(), *self.user_models.values(), self._judge_model]
        return any(is_hung(model) for model in models if model)

    def score(self, state: TaskState) -> Score:
        finished = self._finished.pop(str(state.sample_id))
        assert finished.stored_evidence
        reasons = [
            f"{name}: {s.why}" for name, s in finished.stored_evidence.scores.items() if s.why
        ]
        return Score(
            value={**finished.result.scores, "passed": finished.result.passed},
            explanation="\n\n".join(reasons),
        )


def _start_afresh(state: TaskState, dialogue: Dialogue) -> None:
    """A retry must not see the attempt before it."""
    user = dialogue.episode.task.user
    opening: list[ChatMessage] = [ChatMessageUser(content=dialogue.opening)]
    if past := dialogue.handover.past:
        opening = as_history(past, dialogue.episode.tools)
    if user and user.greeting and not is_bedrock(get_model()):
        opening.insert(0, ChatMessageAssistant(content=user.greeting))
    if instructions := dialogue.episode.instructions:
        opening.insert(0, ChatMessageSystem(content=instructions))
    state.messages, state.output, state.completed = opening, ModelOutput(), False
    for key in list(state.store.keys()):
        state.store.delete(key)


@metric
def means() -> Metric:
    """Each score's mean over the episodes to which it applies."""

    def compute(scores: list[SampleScore]) -> Value:
        columns: dict[str, list[float]] = {}
        for sample in scores:
            for name, value in sample.score.as_dict().items():
                if value is not None:
                    columns.setdefault(name, []).append(float(value))
        return {name: statistics.fmean(values) for name, values in columns.items()}

    return compute
