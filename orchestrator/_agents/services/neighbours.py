"""The turns that a service has in hand, so that none is blamed for what another did to it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from orchestrator._episode.clock import AgentClock

_SECONDS_TO_FALL_TOGETHER = 0.5


@dataclass(eq=False)
class OpenTurn:
    """A turn that has been sent, and not answered."""

    was_dropped_with_others: bool = False
    was_behind: bool = False
    """When it was given up, an earlier turn was unanswered too."""


class Neighbours:
    """Lets any number of turns be sent at once, or one alone."""

    def __init__(self) -> None:
        self._open: list[OpenTurn] = []
        self._unanswered: list[OpenTurn] = []
        """In the order of their sending, with those that were given up."""
        self._dropped: list[OpenTurn] = []
        self._entry = asyncio.Lock()
        self._none_open = asyncio.Event()
        self._none_open.set()

    @contextlib.asynccontextmanager
    async def turn(self, clock: AgentClock, *, alone: bool) -> AsyncIterator[OpenTurn]:
        async with contextlib.AsyncExitStack() as held:
            with clock.paused():
                await held.enter_async_context(self._entry)
                if alone:
                    await self._none_open.wait()
                else:
                    await held.aclose()
            turn = OpenTurn()
            self._open.append(turn)
            self._unanswered.append(turn)
            self._none_open.clear()
            try:
                yield turn
            except asyncio.CancelledError:
                turn.was_behind = self._unanswered[0] is not turn
                raise
            except Exception:
                self._answered(turn)
                raise
            else:
                self._answered(turn)
            finally:
                self._open.remove(turn)
                if not self._open:
                    self._none_open.set()

    async def note_drop(self, turn: OpenTurn) -> None:
        """A process that dies drops all its connections at once."""
        self._dropped.append(turn)
        if len(self._dropped) > 1:
            for one in self._dropped:
                one.was_dropped_with_others = True
        try:
            await asyncio.sleep(_SECONDS_TO_FALL_TOGETHER)
        finally:
            self._dropped.remove(turn)

    def _answered(self, turn: OpenTurn) -> None:
        """So the service is not held up by any that were given up before it."""
        place = self._unanswered.index(turn)
        earlier = [one for one in self._unanswered[:place] if one in self._open]
        self._unanswered[: place + 1] = earlier
