"""Follows reads in a live world, from what an agent knows to the values that it needs."""

import contextlib
from collections.abc import Callable, Collection
from typing import Any

from orchestrate_scorers.diagnosis import writes
from orchestrate_scorers.evidence import TraceLine
from orchestrator._episode.episode import Episode
from orchestrator._episode.stops import EpisodeOver, Fault, Handling
from orchestrator._packs.toolspec import ToolSpec

from ..played import is_a_write
from .knowledge import Knowledge
from .reads import Read, Reads, schema_of

_MOST_CALLS = 1000
"""In the search for one call's values."""

OpenEpisode = Callable[[], contextlib.AbstractAsyncContextManager[Episode]]


class Explorer:
    """Its episode is opened only if a value is wanted, and is never scored."""

    def __init__(
        self,
        open_episode: OpenEpisode,
        tools: list[ToolSpec],
        knowledge: Knowledge,
        reads: Callable[[], Reads],
        used: Collection[Any],
    ) -> None:
        """`used` are the reference's arguments. A read of those is related to its work."""
        self._open_episode = open_episode
        self._tools = {tool.name: tool for tool in tools}
        self._knowledge = knowledge
        self._reads = reads
        self._used = used
        self._stack = contextlib.AsyncExitStack()
        self._episode: Episode | None = None
        self._replayed = 0
        self._tried: set[Read] = set()
        self._refused: set[Read] = set()
        self._sign_ins: set[Read] = set()

    async def close(self) -> None:
        self._episode, self._replayed = None, 0
        self._tried -= self._sign_ins
        await self._stack.aclose()

    def state_changed(self) -> None:
        self._tried.clear()
        self._refused.clear()

    async def look_for(self, values: list[tuple[str, Any]], after: list[TraceLine]) -> None:
        """Reads until these arguments are known, in the state that those calls leave."""
        batch: list[Read] = []
        for _ in range(_MOST_CALLS):
            wanted = [value for name, value in values if self._knowledge.lacks(name, value)]
            if not wanted:
                return
            if not batch or batch[0].tool not in self._tools:
                batch = self._reads().next_batch([*self._tools.values()], wanted, self._is_tried)
            if not batch:
                return
            await self._try(batch.pop(0), after)

    def _is_tried(self, read: Read) -> bool:
        return read in self._tried or read in self._refused

    async def _try(self, read: Read, after: list[TraceLine]) -> None:
        self._tried.add(read)
        line = await self._made(read, after)
        if line is None or is_a_write(line):
            del self._tools[read.tool]
            await self.close()
        elif line.error is not None:
            self._tried.remove(read)
            self._refused.add(read)
        elif all(event.decision == "allowed" for event in line.policy_events):
            is_related = bool(read.args) and all(value in self._used for _, value in read.args)
            self._knowledge.read(line.result, is_related=is_related)
            if line.diff and not writes(line):
                # It has signed in, which may open what was closed.
                self._sign_ins.add(read)
                self._refused.clear()

    async def _made(self, read: Read, after: list[TraceLine]) -> TraceLine | None:
        """None if the call broke the world."""
        tool = self._tools[read.tool]
        args = {
            name: [value] if schema_of(tool, name).get("type") == "array" else value
            for name, value in read.args
        }
        if not self._episode:
            self._episode = await self._stack.enter_async_context(self._open_episode())
        try:
            for earlier in after[self._replayed :]:
                await self._call(earlier.tool, earlier.args, earlier.actor)
            self._replayed = len(after)
            line = await self._call(tool.name, args, tool.actor)
            return await self._call(tool.name, args, tool.actor) if line.fault else line
        except EpisodeOver:
            return None
        except Fault as fault:
            if fault.ending.stop.handling is Handling.RETRY:
                raise
            return None

    async def _call(self, tool: str, args: Any, actor: str) -> TraceLine:
        assert self._episode
        line = await self._episode.call(tool, args, "user" if actor == "user" else "agent")
        # An agent goes straight to what this has to search for, so the task's limit is not ours.
        if actor == "agent":
            self._episode.give_back_step()
        return line
