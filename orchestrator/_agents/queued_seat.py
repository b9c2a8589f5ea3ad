"""A seat for an agent whose moves arrive from other tasks and threads."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from orchestrate_scorers.evidence import TraceLine
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.seat import Seat
from orchestrator._episode.stops import EpisodeOver

T = TypeVar("T")

_Move = tuple[Callable[[], Awaitable[Any]], Future[Any]]


class QueuedSeat:
    """Makes the moves one by one in the episode's own task, so that its end stops them all."""

    def __init__(self, dialogue: Dialogue, episode_id: str) -> None:
        self.episode_id = episode_id
        self._dialogue = dialogue
        self.seat = Seat(dialogue)
        self.tools = self.seat.tools
        self.episode, self.handover = dialogue.episode, dialogue.handover
        self.versions: set[str] = set()
        """As the agent has named itself."""
        self._loop = asyncio.get_running_loop()
        self._moves: asyncio.Queue[_Move | None] = asyncio.Queue()
        self._unanswered: set[Future[Any]] = set()
        self._is_open = True
        self._lock = threading.Lock()

    async def call(self, tool: str, args: Any) -> TraceLine:
        return await self._queued(lambda: self._dialogue.call(tool, args))

    async def refuse(self, tool: str, error: str) -> TraceLine:
        async def refuse() -> TraceLine:
            earlier = await self.handover.repeated_call(tool, None)
            return earlier or self.episode.refuse(tool, None, error)

        return await self._queued(refuse)

    async def say(self, text: str) -> str | None:
        return await self._queued(lambda: self.seat.say(text))

    async def history(self) -> list[dict[str, Any]]:
        async def history() -> list[dict[str, Any]]:
            return self.seat.history

        return await self._queued(history)

    async def go_live(self, *, speaks: bool) -> None:
        if self.handover.past:
            await self._queued(lambda: self.handover.go_live(speaks=speaks))

    async def serve(self) -> None:
        """Until `finish`. Whatever is asked afterwards raises EpisodeOver."""
        try:
            while move := await self._moves.get():
                make, answer = move
                answer.set_result(await make())
                with self._lock:
                    self._unanswered.remove(answer)
        finally:
            with self._lock:
                self._is_open = False
                for answer in self._unanswered:
                    answer.set_exception(EpisodeOver("The episode has ended."))

    def finish(self) -> None:
        """After the moves that have arrived by now."""
        self._moves.put_nowait(None)

    async def _queued(self, make: Callable[[], Awaitable[T]]) -> T:
        answer: Future[T] = Future()
        answer.set_running_or_notify_cancel()  # A caller that gives up does not take its move back.
        with self._lock:
            if not self._is_open:
                raise EpisodeOver("The episode has ended.")
            self._unanswered.add(answer)
            with contextlib.suppress(RuntimeError):  # The run is being interrupted.
                self._loop.call_soon_threadsafe(self._moves.put_nowait, (make, answer))
        return await asyncio.wrap_future(answer)
