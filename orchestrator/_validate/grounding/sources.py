"""Walks through a reference's episode, and finds the values that have no source."""

import contextlib
import functools
from collections.abc import Collection
from typing import Any, NamedTuple

from orchestrate_scorers.diagnosis import leaves
from orchestrate_scorers.diagnostics.grounding import spellings
from orchestrate_scorers.evidence import Message, TraceLine, in_order

from ..played import Played, is_a_write
from ..plays import Plays
from ..wrong_values import is_date
from .explorer import Explorer
from .knowledge import Knowledge
from .reads import Reads, RecordIndex, fields_of


class Unknown(NamedTuple):
    """An argument that neither the user nor the reference's own replies give."""

    line: TraceLine
    name: str
    value: Any
    is_readable: bool = False
    """A date that some other read shows, which may be by chance."""


async def unknown_values(
    plays: Plays,
    reference: Played,
    index: RecordIndex,
    writers: Collection[str],
    with_failed_calls: bool,
) -> list[Unknown]:
    """Each where it is first used."""
    pack, task = plays.pack, plays.task
    evidence = reference.evidence
    knowledge, own_route = Knowledge(pack, task, reference), Knowledge(pack, task, reference)
    used = fields_of([line.args for line in evidence.trace if not line.via])

    @functools.cache
    def reads() -> Reads:
        return Reads(index.records(evidence.first_state), used, knowledge)

    # The user's reads count, as the agent can ask the user to make them.
    closed = {*pack.shell_tools, *writers}
    tools = [tool for tool in pack.tools.values() if not tool.terminal and tool.name not in closed]
    arguments = {value for values in used.values() for value in values}
    explorer = Explorer(plays.unscored_episode, tools, knowledge, reads, arguments)
    unknown: dict[tuple[Any, bool], Unknown] = {}
    made: list[TraceLine] = []
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(explorer.close)
        for item in in_order(evidence.conversation, evidence.trace):
            if isinstance(item, Message):
                if item.role == "user":
                    knowledge.hear(item.text)
                    own_route.hear(item.text)
                continue
            if item.via:
                continue
            given = []
            if item.actor == "agent" and item.tool not in pack.shell_tools:
                given = list(leaves(item.args))
            lacking = [(name, value) for name, value in given if knowledge.lacks(name, value)]
            if item.took_effect or with_failed_calls:
                dates = [one for one in given if is_date(one[1]) and own_route.lacks(*one)]
                await explorer.look_for(lacking, made)
                lacking = [one for one in lacking if knowledge.lacks(*one)]
                for name, value in [*lacking, *(dates if is_a_write(item) else ())]:
                    found = Unknown(item, name, value, is_readable=(name, value) not in lacking)
                    unknown.setdefault((value, is_a_write(item)), found)
            echoes = [text for _, value in lacking for text in spellings(value)]
            # What only an unknowable read shows is unknowable too.
            if not lacking or is_a_write(item):
                for each in (knowledge, own_route):
                    each.read(item.error if item.result is None else item.result, echoes)
            made.append(item)
            if item.diff:
                explorer.state_changed()
    return list(unknown.values())
