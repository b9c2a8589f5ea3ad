"""Tells a program's main agent from its subagents, by their headers or by their conversations."""

from dataclasses import dataclass, field

from inspect_ai.tool import ToolCall

from orchestrator._episode.stops import Ending

from .outline import Outline

_SHORTEST_GOAL = 20
"""Shorter text could be in a subagent's request by chance."""


@dataclass
class OpenCall:
    """A call that the model has asked for, and whose result the program has not reported."""

    call: ToolCall
    since: int
    """How much activity had been recorded by then."""
    holds_step: bool = True


@dataclass(eq=False)
class Speaker:
    """The main agent, or one subagent."""

    name: str | None
    """None for the main agent."""
    is_declared: bool = False
    """Whether the program itself says that this is a subagent."""
    has_tools: bool = False
    open_calls: list[OpenCall] = field(default_factory=list)
    ending: Ending | None = None
    """Set while its last call has given it nothing to go on with."""
    broken_replies: int = 0


class Speakers:
    """All who have asked the model in one episode."""

    def __init__(self) -> None:
        self.main = Speaker(None)
        self.all = [self.main]
        self._known: dict[object, Speaker] = {}
        self._goal: str | None = None

    def knows(self, outline: Outline) -> bool:
        return outline.identity in self._known

    def of(self, headers: dict[str, str], outline: Outline, response: str) -> Speaker:
        """`response` is the id of a stored reply that the request goes on from."""
        if declared := _declared(headers):
            if declared not in self._known:
                self._known[declared] = self._subagent(is_declared=True)
            return self._known[declared]
        if response in self._known:
            return self._known[response]
        if not self.knows(outline):
            is_apart = self._is_apart(outline)
            self._known[outline.identity] = self._subagent() if is_apart else self.main
        speaker = self._known[outline.identity]
        if speaker is self.main and outline.has_tools and not speaker.has_tools:
            speaker.has_tools = True
            self._goal = "".join(outline.opening[-1:])
        return speaker

    def answered(self, speaker: Speaker, response: str) -> None:
        self._known[response] = speaker

    def _is_apart(self, outline: Outline) -> bool:
        """A program may also start afresh, as when it has summed up a long conversation."""
        if self.main.has_tools and not outline.has_tools:
            return True
        goal = self._goal or ""
        restates_goal = len(goal) >= _SHORTEST_GOAL and any(goal in t for t in outline.opening)
        return bool(self.main.open_calls) and not restates_goal

    def _subagent(self, is_declared: bool = False) -> Speaker:
        self.all.append(Speaker(f"subagent {len(self.all)}", is_declared))
        return self.all[-1]


def _declared(headers: dict[str, str]) -> frozenset[str] | None:
    """As Claude Code and Codex do it."""
    if agent := headers.get("x-claude-code-agent-id"):
        return frozenset([agent])
    if kind := headers.get("x-openai-subagent"):
        return frozenset([kind, headers.get("thread-id", "")])
    return None
