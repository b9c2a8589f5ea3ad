"""Fits an agent's first moves to what was done before a fork's step."""

import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._packs.format.pack_file import Step

from ..dialogue import Dialogue
from ..fork_point import TookOver
from ..handover import Handover, PastTurn
from ..stops import Fault, Stop
from .catching_up import CatchingUp, Move, agents_moves, in_common, is_same_write, may_have_written
from .detours import check_on_lost_write, without_detours
from .fixed_steps import FixedSteps
from .history import as_chat
from .places import is_call, is_words
from .playback import Playback


class Takeover(Handover):
    """One attempt at a fork.

    The agent's words that led to the step are part of the move that is made anew, so they are
    held back. They are replayed after all for an agent that makes only the remaining moves.
    """

    def __init__(self, playback: Playback) -> None:
        self.how: TookOver = "history"
        self._playback, self._places = playback, playback.places
        self._dialogue, self._episode = playback.dialogue, playback.dialogue.episode
        self._catching_up: CatchingUp | None = None
        self._has_words = False
        self._unknown: list[Move] = []
        """Its earlier moves, but for those that it has been told of or has repeated."""
        self._dialogue.handover = self

    async def replay(self, *, opens: bool) -> None:
        """As far as every agent needs."""
        await self._playback.start(opens=opens)
        await self._playback.play_to(self._places.before_words)

    async def play(self, player: Callable[[Dialogue], Awaitable[None]], _: Dialogue) -> None:
        if self._playback.recording.then == "recording":
            self.how = "recording"
            await self._playback.play_to_the_end()
            return
        if self._playback.recording.then == "agent":
            await self._bring_to_agents_turn()
        if self._episode.ending:
            self.how = "too_late"
            return
        await player(self._dialogue)
        await self.go_live()

    def chat(self) -> list[dict[str, Any]]:
        return as_chat(self.past)

    def note_informed(self) -> None:
        self._catching_up, self._unknown = None, []

    def note_given_words(self) -> None:
        heard = [n for n, item in enumerate(self.past, 1) if is_words(item, "user")]
        turn = self.past[max(heard, default=0) :]
        self._catching_up, self._has_words = CatchingUp(agents_moves(turn)), True

    def excuse(self) -> Fault | None:
        """What a failure is instead, if the agent repeated a write that it could not know of."""
        unknown = [move for move in self._unknown if isinstance(move, TraceLine)]
        replayed = [item.step for item in self._playback.played if isinstance(item, TraceLine)]
        own = self._episode.recorder.trace[max(replayed, default=0) :]
        for later, earlier in itertools.product(own, unknown):
            if is_same_write(earlier, later, self._episode.pack):
                return Fault(
                    Stop.REPEATED_WRITE,
                    f"Step {later.step} repeats the {earlier.tool} of step {earlier.step}, which "
                    "the agent had not been told of, so its failure is not scored. Have it read "
                    "`seat.history`, or as a service `history_url`.",
                )
        return None

    async def steps_left(self, steps: Sequence[Step], *, is_reference: bool) -> Sequence[Step]:
        if not (both_sides := any(step.actor == "user" for step in steps)):
            await self._playback.play_to(self._places.agents_turn)
        done = list(self._playback.played)
        if is_reference:
            done = without_detours(done, self._episode)
            await check_on_lost_write(self._episode)
        fixed = FixedSteps(steps, done, both_sides=both_sides)
        ahead = self._playback.calls_from_step()
        speaks = bool(steps) and steps[0].say is not None
        if (
            is_reference
            or fixed.start_from_the_top(ahead, self._episode.pack)
            or self._begins_the_episode(speaks)
        ):
            self.how = "caught_up"
            return fixed.not_yet_played()
        self.how = "steps"
        await self._playback.play_to(
            self._places.before_step if both_sides else self._places.after_user
        )
        return steps

    async def repeated_call(self, tool: str, args: Any) -> TraceLine | None:
        if self._catching_up and (line := self._catching_up.call(tool, args)):
            self._unknown.remove(line)
            return line
        await self.go_live()
        return None

    async def repeated_turn(self, text: str) -> PastTurn | None:
        if self._catching_up and (turn := self._catching_up.turn(text)):
            return turn
        await self.go_live(speaks=True)
        return None

    async def go_live(self, *, speaks: bool = False) -> None:
        followed, self._catching_up = self._catching_up, None
        if not followed or self._episode.ending:
            return
        if followed.repeated and followed.has_every_call:
            self.how = "caught_up"
            return
        if self._has_words:
            self.how = "history" if followed.has_every_call else "unaware"
        else:
            self.how = "unaware" if followed.left else "caught_up"
            if not self._begins_the_episode(speaks):
                await self._playback.play_to(self._places.after_user)
        await self._make_after_all([m for m in followed.repeated if isinstance(m, TraceLine)])

    async def _make_after_all(self, withheld: list[TraceLine]) -> None:
        """An agent that breaks off may not have started from the top, and then it meant these."""
        ahead = [line for line in self._playback.calls_from_step() if line.actor == "agent"]
        came_next = in_common(withheld, ahead) == len(withheld)
        for line in withheld:
            if came_next or not may_have_written(line, self._episode.pack):
                await self._episode.call(line.tool, line.args)

    def _begins_the_episode(self, speaks: bool) -> bool:
        """With no move yet made, only the first one shows whether the held words are replaced."""
        return not agents_moves(self._playback.played) and (speaks or self._places.is_past_end)

    async def _bring_to_agents_turn(self) -> None:
        await self._playback.play_to(self._places.agents_turn)
        seen = [item for item in self._playback.played if not is_call(item, "user")]
        if seen and is_words(seen[-1], "agent"):  # A script had the user act, and never speak.
            if (reply := await self._dialogue.answer()) is not None:
                self._playback.played.append(Message(role="user", text=reply, after_step=0))
        elif self._dialogue.user_has_gone:
            self._episode.stop(Stop.USER_ENDED)
        self.past = list(self._playback.played)
        self._unknown = agents_moves(self.past)
        self._catching_up = CatchingUp(self._unknown)
