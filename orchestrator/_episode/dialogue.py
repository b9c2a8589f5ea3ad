"""The turns between an agent and its simulated user."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._packs.format.user import Persona, User
from orchestrator._simulator.simulator import EarlierTurn, Simulator, Turn, UserContext, UserFactory

from .episode import Episode
from .handover import Handover
from .reported_usage import ReportedUsage
from .stops import EpisodeOver, Fault, Stop
from .variants.planting import with_permission


def user_context(episode: Episode, user: User, persona: Persona | None) -> UserContext:
    tools = [tool for tool in episode.pack.tools.values() if tool.actor == "user"]
    if user.tools is not None:
        tools = [tool for tool in tools if tool.name in user.tools]
    return UserContext(
        user=user,
        persona=persona or user.persona,
        seed=f"{episode.task.id}/{episode.seed}",
        tools=tools,
        act=lambda tool, args: episode.call(tool, args, "user"),
        note_reasoning=lambda text: episode.recorder.reasoned("user", text),
        note_batched=lambda: setattr(episode.recorder, "next_is_batched", True),
    )


class Dialogue:
    """Passes turns between the agent and its user, and records them.

    With no simulator, the agent is told its task's goal, and its first answer is its last.
    """

    def __init__(
        self, episode: Episode, user_factory: UserFactory | None, persona: Persona | None
    ) -> None:
        self.episode = episode
        self.opening = ""
        self.user_left = False
        self.on_usage: Callable[[ReportedUsage], None] = lambda _: None
        self.handover = Handover()
        self._turns = 0
        self._simulator: Simulator | None = None
        user = episode.task.user
        if user and user_factory:
            self._simulator = user_factory(user_context(episode, user, persona))

    async def open(self) -> None:
        if self._simulator:
            self.opening = (await self._user_turn(None)).text
        elif not self.episode.task.user:
            self.opening = with_permission(self.episode.task.goal, self.episode.variant)
            self.episode.recorder.said("user", self.opening)

    async def call(self, tool: str, args: Any) -> TraceLine:
        """The agent's call. One that repeats a call from before a fork is not made again."""
        return await self.handover.repeated_call(tool, args) or await self.episode.call(tool, args)

    async def answer(self) -> str | None:
        """The agent has finished its turn. Returns the user's reply, or None if there is none."""
        if self.episode.ending or not self._simulator:
            return None
        if self.user_left:
            self.episode.stop(Stop.USER_ENDED)
            return None
        self._turns += 1
        if self._turns > self.episode.task.limits.turns:
            self.episode.stop(Stop.TURN_LIMIT)
            return None
        turn = await self._user_turn(self._agent_text())
        if turn.unheard or (turn.leaves and not turn.text.strip()):
            self.episode.stop(Stop.USER_ENDED)
            return None
        return turn.text

    async def reply_to_script(self) -> None:
        """A script's steps are played to their end, even when the user has left."""
        if self._simulator and not self.user_left:
            await self._user_turn(self._agent_text())

    async def recall(self, message: Message) -> None:
        """Take in a turn of the user's from before a fork. Its calls are traced, and it is not yet."""
        recorder = self.episode.recorder
        is_opening = not any(said.role == "user" for said in recorder.conversation)
        if is_opening:
            self.opening = message.text
        else:
            self._turns += 1
        self.user_left = message.leaves
        if self._simulator:
            since = recorder.conversation[-1].after_step if recorder.conversation else 0
            calls = [line for line in recorder.trace[since:] if line.actor == "user"]
            heard = None if is_opening else self._agent_text()
            await self._simulator.recall(EarlierTurn(heard, calls, message))

    @property
    def user_has_gone(self) -> bool:
        """It has left with no last words for the agent to answer."""
        user, said = self.episode.task.user, self.episode.recorder.conversation
        return bool(self.user_left and user and (user.prompt or not said[-1].text.strip()))

    def _agent_text(self) -> str:
        said: list[Message] = []
        for message in reversed(self.episode.recorder.conversation):
            if message.role != "agent":
                break
            said.insert(0, message)
        if (user := self.episode.task.user) and user.prompt:
            said = [message for message in said if message.after_step == said[-1].after_step]
        return "\n\n".join(message.text for message in said)

    async def _user_turn(self, agent_text: str | None) -> Turn:
        assert self._simulator
        try:
            with self.episode.clock.paused():
                if agent_text is None:
                    turn = await self._simulator.open()
                else:
                    turn = await self._simulator.reply(agent_text)
        except EpisodeOver:
            raise
        except Exception as error:
            crash = Fault(Stop.SIMULATOR_FAULT, f"{type(error).__name__}: {error}")
            fault = error if isinstance(error, Fault) else crash
            self.episode.stop(fault.ending.stop, fault.ending.detail)
            raise fault from error
        if agent_text is None:
            turn = replace(turn, text=with_permission(turn.text, self.episode.variant))
        self.user_left = turn.leaves
        reading = turn.reading.stored() if turn.reading else None
        self.episode.recorder.said(
            "user", turn.text, leaves=turn.leaves, marks=turn.marks, reading=reading
        )
        return turn
