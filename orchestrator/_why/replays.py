"""Plays one stored episode again, as it was or changed, and has the task's scorers judge it."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from orchestrate_scorers.evidence import Evidence, Message, TraceLine
from orchestrate_scorers.verdict import Verdict
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.job import Entry
from orchestrator._episode.players import Player
from orchestrator._episode.prefix import Diverged, Replayer, call_again, say_again
from orchestrator._episode.results import Result
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Fault, Handling, Stop
from orchestrator._episode.variants.variant import PlayedVariant
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._redaction.masking import Masker
from orchestrator._sandbox.backend import Runtime

from .acts import Act, Call, Words, acts_of, is_editable, items_of
from .carry import Carry
from .changes import Change

_SELF_MADE_ENDINGS = (Stop.TERMINAL_TOOL, Stop.CONTAINER_EXHAUSTED, Stop.CAPTURE_LIMIT)


@dataclass(frozen=True)
class Replayed:
    """An episode that was played and scored. Its acts keep their steps in the stored episode."""

    evidence: Evidence
    verdict: Verdict
    acts: list[Act]
    variant: PlayedVariant | None = None

    @cached_property
    def blamed(self) -> list[Call]:
        """The calls that its failed checks point to."""
        failed = self.verdict.failed_checks
        steps = {step for name in failed for step in self.verdict.scores[name].steps}
        steps |= {line.parent_step or 0 for line in self.evidence.trace if line.step in steps}
        return [act for act in self.acts if isinstance(act, Call) and act.line.step in steps]


class Unscored(Exception):
    """A replay got no score, for a reason that would come again."""


async def scored(runtime: Runtime, pack: Pack, entry: Entry, player: Player) -> EpisodeRunner:
    """Raises `Fault` where the machine is to blame, and `Unscored` for any other error."""
    runner = EpisodeRunner(
        runtime, pack, entry, max_attempts=2, on_crash=Stop.INTERNAL_FAULT, diagnose=False
    )
    await runner.play_and_score(player)
    if runner.verdict:
        return runner
    stop, detail = runner.ending.stop, runner.ending.detail
    if stop.handling is not Handling.ERROR or stop in (Stop.IMAGE_FAULT, Stop.INTERNAL_FAULT):
        raise Fault(stop, detail)
    raise Unscored(detail)


class Replays:
    """One failed episode's way to fresh containers."""

    def __init__(self, runtime: Runtime, pack: Pack, result: Result, recorded: Evidence) -> None:
        self.pack, self.result = pack, result
        self.task = pack.tasks(result.seed)[result.task_id]
        self.plays = 0
        self.user_answers = result.simulator == "scripted"
        """The scripted user answers anew. Any other says what it said then."""
        self._runtime, self._recorded = runtime, recorded
        self._masker = task_masker(pack, self.task)
        self._ending = Stop(recorded.stop_reason)  # type: ignore[call-arg]

    def acts_of(self, evidence: Evidence) -> list[Act]:
        has_users_steps = any(step.actor == "user" for step in self.task.reference)
        apart = has_users_steps and not self.user_answers
        return acts_of(evidence, self.pack, users_calls_apart=apart)

    async def unchanged(self) -> Replayed:
        """Raises `Diverged` unless every state is as it was recorded."""
        recorded = self._recorded
        if self.user_answers:
            again = await self._play(self.acts_of(recorded), recorded, 0)
            if _course(again.evidence, self._masker) == _course(recorded, self._masker):
                return again
            # Another version of the user played it, or a script spoke for both sides.
            self.user_answers = False
        acts = self.acts_of(recorded)
        return await self._play(acts, recorded, len(acts) - 1)

    async def changed(self, base: Replayed, change: Change) -> Replayed:
        acts = change.applied(base.acts)
        kept = next((n for n, act in enumerate(base.acts) if act is not acts[n]), len(acts) - 1)
        return await self._play(acts, base.evidence, kept, change)

    async def _play(
        self, acts: list[Act], origin: Evidence, kept: int, change: Change | None = None
    ) -> Replayed:
        """The first `kept` acts are as in `origin`, and are checked against it."""
        diverged: list[Diverged] = []

        async def player(dialogue: Dialogue) -> None:
            try:
                await self._replay_prefix(dialogue, acts[:kept], origin)
            except Diverged as difference:
                diverged.append(difference)
                return
            carry = Carry(self._is_in_first_state)
            for line in dialogue.episode.recorder.trace:
                carry.learn(line, line)
            await self._go_on(dialogue, acts[kept:], carry, change)
            if self._ending not in _SELF_MADE_ENDINGS:
                dialogue.episode.stop(self._ending)

        self.plays += 1
        runner = await scored(self._runtime, self.pack, self._entry(), player)
        if diverged:
            raise diverged[0]
        assert runner.evidence
        assert runner.verdict
        played = _with_places_of(acts, self.acts_of(runner.evidence))
        return Replayed(runner.evidence, runner.verdict, played, runner.variant)

    async def _replay_prefix(
        self, dialogue: Dialogue, acts: Sequence[Act], origin: Evidence
    ) -> None:
        masker = self._masker if origin is self._recorded else None
        replayer = Replayer(dialogue.episode, origin.trace, same_replies=False, masker=masker)
        replayer.check_start(self.result.initial_state_hash)
        # A user who answers anew has opened already.
        for act in filter(is_editable, acts) if self.user_answers else acts:
            for item in items_of(act):
                if isinstance(item, TraceLine):
                    await replayer.call(item)
                    continue
                if item.role == "user":
                    await dialogue.recall(item)
                replayer.say(item)

    async def _go_on(
        self, dialogue: Dialogue, acts: Sequence[Act], carry: Carry, change: Change | None
    ) -> None:
        episode = dialogue.episode
        if change and isinstance(change.first_try, Call) and isinstance(change.removed, Call):
            carry.learn(change.removed.line, change.first_try.line)
        for act in acts:
            for item in items_of(act):
                is_users = (item.role if isinstance(item, Message) else item.actor) == "user"
                if is_users and self.user_answers:
                    continue
                if isinstance(item, TraceLine):
                    line = item.model_copy(update={"args": carry.args(item.args)})
                    carry.learn(item, await call_again(episode, line))
                elif is_users:
                    say_again(episode, item)
                else:
                    episode.say(carry.text(item.text))
            if self.user_answers and isinstance(act, Words) and act.hands_over:
                await dialogue.reply_to_script()

    def _entry(self) -> Entry:
        result = self.result
        return Entry(
            episode_id=result.episode_id,
            task_id=result.task_id,
            trial=result.trial,
            seed=result.seed,
            persona=result.persona,
            steps_only=not self.user_answers,
            variant=result.variant,
        )

    @cached_property
    def _first_state(self) -> str:
        return json.dumps(self._recorded.first_state, ensure_ascii=False)

    def _is_in_first_state(self, value: str) -> bool:
        return value in self._first_state


def _course(evidence: Evidence, masker: Masker) -> object:
    states = [(masker.line(line).tool, line.state_after_hash) for line in evidence.trace]
    return states, [masker.text(m.text) for m in evidence.conversation if m.role != "system"]


def _with_places_of(planned: Sequence[Act], played: Sequence[Act]) -> list[Act]:
    """The acts as they went, under the keys and places of those that they were played from."""
    sources = iter(filter(is_editable, planned))
    acts = []
    for act in played[:-1]:
        source = next(sources, None) if is_editable(act) else None
        acts.append(dataclasses.replace(act, key=source.key, place=source.place) if source else act)
    return [*acts, planned[-1]]
