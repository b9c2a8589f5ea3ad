"""Walks through a reference's episode, and finds the values that have no source."""

import contextlib
import functools
from collections.abc import Collection
from typing import Any, NamedTuple

from orchestrate_scorers.diagnosis import leaves
from orchestrate_scorers.diagnostics.grounding import spellings
from orchestrate_scorers.evidence import Message, TraceLine, in_order
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack

from ..played import Played, is_a_write
from .explorer import Explorer, OpenEpisode
from .knowledge import Knowledge
from .reads import Reads, RecordIndex, fields_of


class Unknown(NamedTuple):
    """An argument that nothing open to the agent shows."""

    line: TraceLine
    name: str
    value: Any


async def unknown_values(
    pack: Pack,
    task: Task,
    reference: Played,
    open_episode: OpenEpisode,
    index: RecordIndex,
    writers: Collection[str],
    *,
    with_failed_calls: bool,
) -> tuple[list[Unknown], int]:
    """Each where it is first used, and the number of episodes that the search took."""
    evidence = reference.evidence
    knowledge = Knowledge(pack, task, reference)
    used = fields_of([line.args for line in evidence.trace if not line.via])

    @functools.cache
    def reads() -> Reads:
        return Reads(index.records(evidence.first_state), used, knowledge)

    # The user's reads count, as the agent can ask the user to make them.
    closed = {*pack.shell_tools, *writers}
    tools = [tool for tool in pack.tools.values() if not tool.terminal and tool.name not in closed]
    arguments = {value for values in used.values() for value in values}
    explorer = Explorer(open_episode, tools, knowledge, reads, arguments)
    unknown: dict[tuple[Any, bool], Unknown] = {}
    made: list[TraceLine] = []
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(explorer.close)
        for item in in_order(evidence.conversation, evidence.trace):
            if isinstance(item, Message):
                if item.role == "user":
                    knowledge.hear(item.text)
                continue
            if item.via:
                continue
            given = []
            if item.actor == "agent" and item.tool not in pack.shell_tools:
                given = list(leaves(item.args))
            matters = item.took_effect or with_failed_calls
            if matters:
                await explorer.look_for(given, made)
            lacking = [(name, value) for name, value in given if knowledge.lacks(name, value)]
            for name, value in lacking if matters else ():
                unknown.setdefault((value, is_a_write(item)), Unknown(item, name, value))
            echoes = [text for _, value in lacking for text in spellings(value)]
            knowledge.read(item.error if item.result is None else item.result, echoes)
            made.append(item)
            if item.diff:
                explorer.state_changed()
    return list(unknown.values()), explorer.episodes
