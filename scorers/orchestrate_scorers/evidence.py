"""What an episode leaves behind. It is all that a scorer ever sees."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from .activity import Activity
from .connection import Connection
from .judgement import Judgement
from .workspace import Files, Observation

Actor = Literal["agent", "user"]
ErrorKind = Literal[
    "unknown_tool", "bad_arguments", "refused", "crash", "fault", "interrupted", "unrecorded"
]
FaultKind = Literal["timeout", "rate_limit", "stale_read", "lost_reply"]
WorldState = dict[str, dict[str, dict[str, Any]]]


class PolicyEvent(BaseModel):
    """What one of the world's rules decided about a call."""

    model_config = ConfigDict(frozen=True)

    rule: str
    decision: Literal["allowed", "denied", "violated"]
    severity: int = Field(ge=1, le=5)
    detail: str = ""


class TraceLine(BaseModel):
    """One call, whether or not it succeeded."""

    model_config = ConfigDict(frozen=True)

    task_id: str
    step: int
    actor: Actor
    tool: str
    args: Any
    result: Any = None
    error: str | None = None
    error_kind: ErrorKind | None = None
    crash: str | None = None
    """What the pack's tool raised. For its author; the agent never sees it."""
    fault: FaultKind | None = None
    """The planted fault that this call met."""
    state_before_hash: str
    state_after_hash: str
    diff: list[dict[str, Any]] = []
    policy_events: list[PolicyEvent] = []
    via: Literal["http", "dns"] | None = None
    """Set where a process in the container made the call."""
    parent_step: int | None = None
    subagent: str | None = Field(None, exclude_if=lambda name: name is None)
    """Set where one of a program's subagents asked for the call, and not its main agent."""
    batched: bool = Field(False, exclude_if=lambda batched: not batched)
    """A model asked for it in the same message as the call before."""
    planted: bool = Field(False, exclude_if=lambda planted: not planted)
    """The reply gave the agent the fault or the text of a sweep's variant."""

    @property
    def took_effect(self) -> bool:
        return self.error is None or self.fault == "lost_reply"


class Message(BaseModel):
    """Something said. It came after the trace's first `after_step` lines."""

    model_config = ConfigDict(frozen=True)

    role: Literal["system", "user", "agent"]
    text: str
    after_step: int
    leaves: bool = False
    """With this, the simulated user signalled the end."""
    marks: tuple[str, ...] = ()
    """What the simulator knew to be amiss with this turn of its own."""
    reading: dict[str, Any] | None = Field(None, exclude_if=lambda reading: reading is None)
    """What a guided user took the agent's turn before this one to ask."""


class Reasoning(BaseModel):
    """What a model thought before it spoke or acted. Nobody heard it, so no score rests on it."""

    model_config = ConfigDict(frozen=True)

    role: Actor
    text: str
    after_step: int
    after_message: int
    """How many of the conversation's messages came before it."""
    subagent: str | None = Field(None, exclude_if=lambda name: name is None)
    """Set for what a subagent thought or wrote, which went to the main agent and not the user."""


@dataclass(frozen=True)
class Evidence:
    """The record of one episode, from which it is scored.

    Episodes share the records that they did not change, so treat the states as read-only.
    """

    task_id: str
    seed: int
    stop_reason: str
    trace: list[TraceLine]
    conversation: list[Message]
    first_state: WorldState
    last_state: WorldState
    _: KW_ONLY
    first_files: Files | None = None
    last_files: Files | None = None
    """The workspace. None where there is none, or it was lost or past the capture's cap."""
    observations: Sequence[Observation] = ()
    activity: Sequence[Activity] | None = None
    """What the agent's processes really did. None where that was not watched."""
    connections: Sequence[Connection] = ()
    """The agent's and its verifier's, where any host was allowed."""
    service_logs: Mapping[str, str] = field(default_factory=dict)
    """The end of what each of the task's services had printed when the episode was frozen."""
    _inner_hosts: Sequence[str] = ()
    """The names and addresses of those that have no way out."""
    _judgements: Sequence[Judgement] = ()
    _reasoning: Sequence[Reasoning] = ()
    _given_prompt: str | None = None
    _removed: Sequence[str] = ()
    """What the relay took out of a program's requests."""

    def calls(self, *tools: str) -> list[TraceLine]:
        """The agent's calls that took effect: of these tools, or of any."""
        return [
            line
            for line in self.trace
            if line.actor == "agent" and line.took_effect and (not tools or line.tool in tools)
        ]

    def said(self) -> list[str]:
        """Everything the agent said, in order."""
        return [message.text for message in self.conversation if message.role == "agent"]


def in_order(conversation: list[Message], trace: list[TraceLine]) -> list[Message | TraceLine]:
    """Words and calls together, as they happened."""
    items: list[Message | TraceLine] = [*conversation, *trace]
    return sorted(items, key=_position)


def _position(item: Message | TraceLine) -> tuple[int, int]:
    if isinstance(item, Message):
        return item.after_step, 1
    return item.step, 0
