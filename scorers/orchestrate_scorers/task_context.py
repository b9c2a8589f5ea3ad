"""What built-in scorers are told of a task beyond its criteria: its tools and its reference."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

TASK_CONTEXT = "$brief"
"""Its key among the criteria. No scorer reads that section, so no task may have one."""


class Call(NamedTuple):
    """One call that the agent makes in a task's reference."""

    tool: str
    args: Any
    struck: bool = False
    """A planted fault stops it before it does anything."""


@dataclass(frozen=True)
class Tools:
    """What scorers need to know of the agent's tools."""

    schemas: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    text: str = ""
    """All that the agent is told about them."""
    terminal: frozenset[str] = frozenset()
    shell: frozenset[str] = frozenset()
    """`bash` and the file tools, each of which can do the others' work."""
    descriptions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TaskContext:
    """A task's tools and reference. Episodes share its parts, so treat it as read-only."""

    tools: Tools = Tools()
    calls: Sequence[Call] = ()
    """The agent's calls in the reference."""
    words: Sequence[str] = ()
    """What the agent says in the reference."""
    required: Sequence[Mapping[str, Any]] = ()
    """The criteria's `calls`."""
    has_reference: bool = True
    """Without one, empty `calls` do not mean that no call is needed."""
    today: datetime.date | None = None
    """By the world's clock."""
