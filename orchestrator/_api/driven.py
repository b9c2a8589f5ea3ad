"""An episode that lives on a background event loop, and takes its actions from another thread."""

import asyncio
import copy
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import anyio

from orchestrate_scorers.evidence import TraceLine
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.events import Finished
from orchestrator._episode.results import Result
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.seat import Seat, reply_text
from orchestrator._episode.stops import EpisodeOver, Fault, Stop
from orchestrator._errors import EpisodeError


@dataclass(frozen=True, kw_only=True)
class Opening:
    """All that a model is told before its first move."""

    instructions: str
    goal: str
    """The first user message. In a conversation, the user's opening words."""
    tools: list[dict[str, Any]]
    """Each with a `name`, a `description` and `parameters`, a JSON Schema."""


@dataclass(frozen=True)
class Observation:
    """What the agent learns from one step."""

    text: str
    """What a model would read: the tool's result or error, or the user's reply."""
    _: KW_ONLY
    result: Any = None
    """A tool's result, as a value."""
    error: str | None = None
    done: bool = False


_ENDED = "The episode has ended."
_TOO_LATE = Observation(_ENDED, error=_ENDED, done=True)

_Action = Callable[[Dialogue], Awaitable[Observation]]


class DrivenEpisode:
    """An action that ends the episode returns once it is scored, or raises EpisodeError."""

    def __init__(self, runner: EpisodeRunner, loop: asyncio.AbstractEventLoop) -> None:
        self.runner = runner
        self.trace: list[TraceLine] = []
        """Unmasked, and not for the agent's eyes."""
        self.fault_raised = False
        self._loop = loop
        self._actions: asyncio.Queue[tuple[_Action, Future[Observation]]] = asyncio.Queue()
        self._clock_runs = asyncio.Event()
        self._opening: Future[Opening] = Future()
        self.over = asyncio.run_coroutine_threadsafe(self._run(), loop)

    def opening(self) -> Opening:
        if not self._arrives(self._opening):
            self.finished()
            raise EpisodeError(f"The episode ended before it began ({self.runner.ending.stop}).")
        return self._opening.result()

    def start_clock(self) -> None:
        """The first action does this too."""
        if not self.over.done():
            self._loop.call_soon_threadsafe(self._clock_runs.set)

    def call(self, tool: str, args: Any, beside: str = "") -> Observation:
        async def action(dialogue: Dialogue) -> Observation:
            dialogue.episode.say(beside)
            return _observed(await dialogue.episode.call(tool, args))

        return self._act(action)

    def refuse(self, tool: str, error: str, beside: str = "") -> Observation:
        async def action(dialogue: Dialogue) -> Observation:
            dialogue.episode.say(beside)
            return _observed(dialogue.episode.refuse(tool, None, error))

        return self._act(action)

    def say(self, words: str) -> Observation:
        async def action(dialogue: Dialogue) -> Observation:
            dialogue.episode.say(words)
            if (reply := await dialogue.answer()) is None:
                dialogue.episode.stop(Stop.FINAL_ANSWER)
            return Observation(reply or "")

        return self._act(action)

    def finish(self, last_words: str = "") -> Result:
        async def action(dialogue: Dialogue) -> Observation:
            dialogue.episode.say(last_words)
            dialogue.episode.stop(Stop.FINAL_ANSWER)
            return Observation("")

        self._act(action)
        return self.finished().result

    def finished(self) -> Finished:
        """Waits for the episode's end."""
        finished = self.over.result()
        if finished and finished.result.status == "scored":
            return finished
        self.fault_raised = True
        why = "abandoned"
        if finished:
            why = f"{finished.result.stop_reason}: {finished.result.detail}"
        raise EpisodeError(f"{self.runner.entry.episode_id} has no score. {why}")

    def abandon(self) -> None:
        """Remove the container, and leave no result."""

        async def cancel() -> None:
            self._scope.cancel()

        if not self.over.done():
            asyncio.run_coroutine_threadsafe(cancel(), self._loop)
            wait([self.over])

    def _act(self, action: _Action) -> Observation:
        answer: Future[Observation] = Future()
        if not self.over.done():
            self.start_clock()
            self._loop.call_soon_threadsafe(self._actions.put_nowait, (action, answer))
        observation = answer.result() if self._arrives(answer) else _TOO_LATE
        if observation.done:
            self.finished()
        return observation

    def _arrives(self, future: Future[Any]) -> bool:
        wait([future, self.over], return_when=FIRST_COMPLETED)
        return future.done()

    async def _run(self) -> Finished | None:
        self._scope = anyio.CancelScope()
        with self._scope:
            return await self.runner.run(self._play)
        return None

    async def _play(self, dialogue: Dialogue) -> None:
        episode, seat = dialogue.episode, Seat(dialogue)
        self.trace = episode.recorder.trace
        self._opening.set_result(
            Opening(instructions=seat.instructions, goal=seat.goal, tools=seat.tools)
        )
        with episode.clock.paused():
            await self._clock_runs.wait()
        while not episode.ending:
            action, answer = await self._actions.get()
            try:
                observation = await action(dialogue)
            except (EpisodeOver, Fault):
                raise
            except Exception as bug:
                # None of the agent's code runs here, so this must not be scored as its crash.
                raise Fault(Stop.INTERNAL_FAULT, f"{type(bug).__name__}: {bug}") from bug
            answer.set_result(replace(observation, done=episode.ending is not None))


def _observed(line: TraceLine) -> Observation:
    # A copy, or the caller could edit the evidence.
    return Observation(reply_text(line), result=copy.deepcopy(line.result), error=line.error)
