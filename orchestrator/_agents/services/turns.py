"""What a service is sent for each of the user's turns, and what it answers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from orchestrator._episode.reported_usage import ReportedUsage
from orchestrator._episode.stops import Ending, Stop

MOST_BYTES = 4 * 2**20
"""Of an answer, and of a call to a tool."""


class Turn(BaseModel):
    """The body of a POST to a service."""

    episode_id: str
    instructions: str
    messages: list[dict[str, str]]
    history_url: str | None = Field(None, exclude_if=lambda url: url is None)
    """In a fork. The history is fetched, so that we know whether a repeated call is meant anew."""
    tools: list[dict[str, Any]]
    tools_url: str
    mcp_url: str
    token: str


@dataclass(frozen=True)
class Answer:
    """How a service ends its turn."""

    message: str
    usage: ReportedUsage | None = None
    version: str | None = None
    system_prompt: str | None = None


Ask = Callable[[Turn], Awaitable[Answer]]


class NoAnswer(Exception):
    """A turn ended without one."""

    def __init__(self, stop: Stop, detail: str, *, retry_after: float = 0) -> None:
        super().__init__(detail)
        self.ending = Ending(stop, detail)
        self.retry_after = retry_after


class Dropped(NoAnswer):
    """The service closed the connection before it had answered."""

    def __init__(self, why: str, *, is_unread: bool) -> None:
        super().__init__(Stop.AGENT_CRASH, f"The service dropped the connection ({why}).")
        self.is_unread = is_unread
        """The connection was reset, as it is where nobody has read the request."""
        self.with_others = False
