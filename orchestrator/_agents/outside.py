"""How an agent that runs elsewhere plays an episode, and is let go afterwards."""

import asyncio
from typing import Protocol

from orchestrator._episode.bugs import internal_fault
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.stops import EpisodeOver, Fault, Stop

from .queued_seat import QueuedSeat

SECONDS_TO_REPORT = 30


class OutsideAgent(Protocol):
    """Plays any number of episodes at once."""

    async def play(self, seat: QueuedSeat) -> None:
        """Stops the episode itself for the agent's failures. An exception is a fault of ours."""

    def close(self) -> None: ...


class OutsidePlayer:
    """One episode's player. An agent gives its usage last, so it may outlast the episode."""

    def __init__(self, agent: OutsideAgent, episode_id: str) -> None:
        self.versions: set[str] = set()
        self._agent, self._episode_id = agent, episode_id
        self._playing: tuple[QueuedSeat, asyncio.Task[Fault | None]] | None = None

    async def play(self, dialogue: Dialogue) -> None:
        seat = QueuedSeat(dialogue, self._episode_id)
        self._playing = seat, asyncio.create_task(self._play(seat))
        await seat.serve()

    async def let_go(self) -> None:
        """Call this once the episode is frozen, when nothing that the agent does can count."""
        if not self._playing:
            return
        (seat, task), self._playing = self._playing, None
        ending = seat.episode.ending
        try:
            if ending and ending.stop is not Stop.TIME_LIMIT:
                left = seat.episode.clock.remaining(acting=False)
                await asyncio.wait([task], timeout=min(left, SECONDS_TO_REPORT))
        finally:
            task.cancel()
        await asyncio.wait([task])
        fault = None if task.cancelled() else task.result()
        if fault and ending and ending.stop is Stop.TIME_LIMIT:
            raise fault  # Only now has it shown that the time was not the agent's.

    async def _play(self, seat: QueuedSeat) -> Fault | None:
        try:
            await self._agent.play(seat)
        except EpisodeOver:
            pass
        except Exception as error:
            fault = error if isinstance(error, Fault) else internal_fault(error)
            seat.episode.stop(fault.ending.stop, fault.ending.detail)
            return fault
        finally:
            self.versions |= seat.versions
            seat.finish()
        return None
