"""Runs an episode, from its entry in the plan to its result."""

import dataclasses
import functools
import time
import traceback
from collections.abc import Awaitable, Callable

import structlog
import tenacity

from orchestrate_scorers.builtin import ALWAYS
from orchestrate_scorers.connection import Connection
from orchestrate_scorers.evidence import Evidence, TraceLine
from orchestrate_scorers.verdict import VETOES, ScoringError, Verdict
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._redaction.masking import Masker
from orchestrator._sandbox.backend import Runtime
from orchestrator._simulator.scripted import ScriptedUser
from orchestrator._simulator.simulator import UserFactory

from .blame import machine_faults
from .bugs import internal_fault
from .dialogue import Dialogue
from .episode import open_episode
from .events import Event, Finished, Retrying, Started, Traced
from .fork.playback import Playback
from .fork.takeover import Takeover
from .fork_point import ForkPoint, Recording
from .job import Entry
from .judging import Judge
from .network.access import HostDown
from .outcome import Outcome
from .plain_values import plain_text
from .players import Player, supervise
from .results import Usages
from .stops import Ending, Fault, Stop
from .variants.outcome import judge_with_variant, played
from .variants.planting import met_at
from .variants.variant import PlayedVariant
from .verify.hidden_tests import verified, with_services_checked
from .verify.reward_script import ScriptVerifier

log = structlog.get_logger()


def _discard_event(event: Event) -> None: ...


async def _nothing() -> None: ...


@dataclasses.dataclass
class EpisodeRunner:
    """Plays, verifies and scores one entry, and retries faults that are not the agent's."""

    runtime: Runtime
    pack: Pack
    entry: Entry
    emit: Callable[[Event], None] = _discard_event
    max_attempts: int = 1
    usage: Callable[[], Usages] = dict
    is_hung: Callable[[], bool] = lambda: False
    """Whether a provider hangs on every call, so that another attempt would only wait."""
    on_crash: Stop = Stop.AGENT_CRASH
    """What an exception from the player means. Where its code is ours, so is the fault."""
    user_factory: UserFactory | None = None
    """Default: the scripted user, where it can play the task."""
    judge: Judge | None = None
    agents_runtime: Runtime | None = None
    """Where the agent's container differs from the verifier's."""
    after_play: Callable[[], Awaitable[None]] = _nothing
    """Follows each attempt, once its container is gone."""
    diagnose: bool = True
    """Whether to work out the scores that decide nothing, which are most of the cost of scoring."""
    recording: Recording | None = None
    """Of the episode that the entry forks."""

    attempts: int = dataclasses.field(default=0, init=False)
    ending: Ending = dataclasses.field(init=False)
    evidence: Evidence | None = dataclasses.field(default=None, init=False)
    verdict: Verdict | None = dataclasses.field(default=None, init=False)
    variant: PlayedVariant | None = dataclasses.field(default=None, init=False)

    def __post_init__(self) -> None:
        self._tried: list[Connection] = []
        self._excuse: Fault | None = None
        self.task = self.pack.tasks(self.entry.seed)[self.entry.task_id]
        if not self.user_factory and self.task.user and not self.task.user.needs_model:
            self.user_factory = ScriptedUser

    @functools.cached_property
    def masker(self) -> Masker:
        return task_masker(self.pack, self.task)

    async def play_and_score(self, player: Player) -> None:
        """Play, verify and score. A fault leaves no verdict, and the ending says why."""
        try:
            async for attempt in self._retries():
                with attempt:
                    try:
                        self.evidence = await self._play(player)
                    finally:
                        await self.after_play()
            if self.entry.variant and self.evidence:
                self.variant = played(self.entry.variant, self.evidence, met_at(self.evidence))
            async for attempt in self._retries():
                with attempt:
                    self.evidence = await self._verify()
            await self._ask_judge()
            verdict = self._score()
            if self._excuse and not verdict.passed:
                raise self._excuse
            self.verdict = verdict
        except Fault as fault:
            self._end_with(fault)
        except Exception as bug:
            self._end_with(internal_fault(bug))

    async def run(self, player: Player) -> Finished:
        await self.play_and_score(player)
        usage: Usages = {}
        try:
            usage = self.usage()
            finished = self._finished(usage)
        except Exception as bug:
            self._end_with(internal_fault(bug))
            self.evidence = self.verdict = self.variant = None
            finished = self._finished(usage)
        self.emit(finished)
        return finished

    def _finished(self, usage: Usages) -> Finished:
        cached_seconds = sum(used.cached_seconds for role, used in usage.items() if role != "judge")
        return Outcome(
            pack=self.pack,
            entry=self.entry,
            masker=self.masker,
            ending=self.ending,
            evidence=self.evidence,
            verdict=self.verdict,
            variant=self.variant,
            usage=usage,
            attempts=self.attempts,
            seconds=time.monotonic() - self._began + cached_seconds,
            tried=self._tried,
        ).stored()

    async def _play(self, player: Player) -> Evidence:
        entry = self.entry
        self.attempts += 1
        self._tried = []
        self._began = time.monotonic()
        self.emit(Started(episode_id=entry.episode_id))
        with machine_faults():  # The verifier's too, before the agent is paid for.
            for sandbox in self.pack.sandboxes(self.task):
                self.runtime.require_images(sandbox)
        async with open_episode(
            self.agents_runtime or self.runtime,
            self.pack,
            entry.task_id,
            entry.seed,
            on_line=self._traced,
            variant=entry.variant,
        ) as episode:
            self._script = ScriptVerifier(self.pack, self.task)
            if episode.workspace:
                await self._script.before_agent(episode.workspace.container)
            user_factory = None if entry.steps_only else self.user_factory
            dialogue = Dialogue(episode, user_factory, entry.persona)
            if entry.fork:
                await self._take_over(player, dialogue, entry.fork)
            else:
                await supervise(player, dialogue, self.on_crash, opens=not entry.steps_only)
            evidence = await episode.freeze()
            self._tried = list(evidence.connections)
            if episode.workspace:
                container = episode.workspace.container
                evidence = await with_services_checked(
                    container.services, self.pack, self.task, evidence
                )
                await self._script.after_agent(container)
        assert episode.ending
        self.ending, self._tried = episode.ending, []
        return evidence

    async def _take_over(self, player: Player, dialogue: Dialogue, point: ForkPoint) -> None:
        assert self.recording
        takeover = Takeover(Playback(dialogue, self.recording, point))
        await takeover.replay(opens=not self.entry.steps_only)
        play = functools.partial(takeover.play, player)
        await supervise(play, dialogue, self.on_crash, opens=False)
        self._excuse = takeover.excuse()
        point = point.model_copy(update={"took_over": takeover.how})
        self.entry = self.entry.model_copy(update={"fork": point})

    def _end_with(self, fault: Fault) -> None:
        self.ending = Ending(fault.ending.stop, plain_text(fault.ending.detail))
        if isinstance(fault, HostDown):
            self._tried += fault.connections
        if fault.ending.stop is Stop.INTERNAL_FAULT and fault.__cause__:
            where = self.entry.episode_id
            trace = self._masked_remark("".join(traceback.format_exception(fault.__cause__)))
            log.error("An episode failed inside Orchestrate", episode=where, exception=trace)

    def _traced(self, line: TraceLine) -> None:
        if self.emit is not _discard_event:  # Masking is most of a quick episode's cost.
            self.emit(Traced(episode_id=self.entry.episode_id, line=self.masker.line(line)))

    async def _verify(self) -> Evidence:
        assert self.evidence
        evidence = await verified(self.runtime, self.pack, self.task, self.evidence)
        return await self._script.verified(self.runtime, evidence)

    async def _ask_judge(self) -> None:
        if not self.judge:
            return
        assert self.evidence
        began = time.monotonic()
        scorers = self.pack.scorers(self.entry.seed)
        self.evidence, fault = await self.judge.add_judgements(
            self.evidence,
            self.pack.instructions(self.task),
            self.pack.criteria(self.task),
            scorers,
            self.masker,
            variant=self.variant,
        )
        self._began += time.monotonic() - began  # The judge's time is not the episode's.
        if fault:
            raise fault

    def _score(self) -> Verdict:
        assert self.evidence
        scorers = self.pack.scorers(self.entry.seed)
        if not self.diagnose:
            deciding = {*self.task.criteria.reward_basis, *VETOES}
            scorers = [one for one in scorers if one not in ALWAYS or deciding & {*one.gives}]
        criteria = self.pack.criteria(self.task)
        try:
            return judge_with_variant(self.evidence, criteria, scorers, self.variant)
        except ScoringError as error:
            raise Fault(Stop.SCORER_FAULT, str(error)) from error

    def _retries(self) -> tenacity.AsyncRetrying:
        def announce(state: tenacity.RetryCallState) -> None:
            assert state.outcome
            fault = state.outcome.exception()
            assert isinstance(fault, Fault)
            self.emit(
                Retrying(
                    episode_id=self.entry.episode_id,
                    stop_reason=fault.ending.stop,
                    detail=self._masked_remark(fault.ending.detail),
                    usage=self.usage(),
                    verifying=self.evidence is not None,
                )
            )

        return tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, Fault) and error.is_retried
            ),
            stop=lambda state: state.attempt_number >= self.max_attempts or self.is_hung(),
            wait=tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 1),
            before_sleep=announce,
            reraise=True,
        )

    def _masked_remark(self, text: str) -> str:
        return self.masker.for_remarks().text(text)
