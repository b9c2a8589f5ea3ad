"""Where a fork goes back to: as its run names the place, and as its workers are told of it."""

from typing import Literal

from pydantic import BaseModel, Field

from orchestrate_scorers.evidence import Message, TraceLine

from .stops import Stop

TookOver = Literal["history", "caught_up", "unaware", "steps", "recording", "too_late"]
Successor = Literal["agent", "steps", "recording"]
"""Who goes on from the step: an agent that reacts, fixed steps, or the rest of the record."""


class ForkPoint(BaseModel, frozen=True):
    """The step of a stored episode at which a fork's agent takes over."""

    run_id: str
    episode_id: str
    step: int
    digest: str
    """Of that episode's record, since a resumed run may play it anew under the same id."""
    inexact: bool = Field(False, exclude_if=lambda inexact: not inexact)
    """The commands before the step may have printed and written other things than they did."""
    took_over: TookOver | None = Field(None, exclude_if=lambda how: how is None)
    """Only in a result: how the agent came by what was done before the step."""

    def __str__(self) -> str:
        return f"step {self.step} of {self.episode_id} in run {self.run_id}"


class Recording(BaseModel, frozen=True):
    """The whole of the stored episode, masked as it is stored."""

    first_hash: str
    trace: list[TraceLine]
    conversation: list[Message]
    """Without the system prompt."""
    stop: Stop
    detail: str
    then: Successor = "agent"
