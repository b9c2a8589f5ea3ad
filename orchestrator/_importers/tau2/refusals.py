"""What a domain needs that the import cannot give. All of it is named at once."""

import collections
from collections.abc import Iterator

from orchestrator._errors import InputError

from .domain import Domain
from .environment import Environment
from .format import SourceTask

_IDS_SHOWN = 5


def refuse_unmet_needs(domain: Domain, world: Environment | None, advice: str) -> None:
    """`advice` says what to do about missing tools."""
    lacking: dict[str, list[str]] = collections.defaultdict(list)
    unsupported: dict[str, list[str]] = collections.defaultdict(list)
    for task in domain.tasks:
        for name in set(_lacking(task, world)):
            lacking[name].append(task.id)
        for name in _unsupported(task, world):
            unsupported[name].append(task.id)
    lines = []
    if lacking or not world:
        lines += [advice, *_listed(lacking)]
    if unsupported:
        lines += ["These cannot be imported. Remove them, or their tasks:", *_listed(unsupported)]
    if lines:
        raise InputError(f"{domain.folder / 'tasks.json'}: " + "\n".join(lines))


def _lacking(task: SourceTask, world: Environment | None) -> Iterator[str]:
    criteria = task.evaluation_criteria
    tools = [(action.actor, action.name) for action in criteria.actions or []]
    for actor, name in [*tools, *(("user", name) for name in task.user_tools or [])]:
        if not world or name not in world.tools_of(actor):
            yield f"{actor} tool {name}"
    for role, calls in (
        ("initialization_actions", task.initial_state.initialization_actions),
        ("env_assertions", criteria.env_assertions or []),
    ):
        for call in calls:
            if not world or not world.function(call.func_name):
                yield f"function {call.func_name}, for {role}"


def _unsupported(task: SourceTask, world: Environment | None) -> Iterator[str]:
    if task.initial_state.message_history:
        yield "initial_state.message_history: an episode cannot begin in mid-conversation"
    if task.required_documents:
        yield "required_documents: there is no knowledge base to search"
    if world and task.user_tools is not None and world.tools_of("user") - set(task.user_tools):
        yield "user_tools: a task cannot keep some of the user's tools from the user"


def _listed(needs: dict[str, list[str]]) -> Iterator[str]:
    for name, ids in sorted(needs.items()):
        noun = "tasks" if len(ids) > 1 else "task"
        shown = ", ".join(ids[:_IDS_SHOWN])
        if len(ids) > _IDS_SHOWN:
            shown += f" and {len(ids) - _IDS_SHOWN} more"
        yield f"  {name} ({noun} {shown})"
