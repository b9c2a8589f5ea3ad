"""A conversation that was recorded elsewhere, as a plan holds it."""

from typing import Any

from pydantic import BaseModel

from orchestrate_scorers.evidence import Actor


class RecordedCall(BaseModel, frozen=True):
    """A call, and the side whose tool it is."""

    tool: str
    args: Any
    actor: Actor
    unusable: str | None = None
    """Why its arguments cannot be sent."""


class RecordedMessage(BaseModel, frozen=True):
    """What one side said, and the calls that it made in the same message."""

    role: Actor
    text: str
    calls: list[RecordedCall] = []
    leaves: bool = False
    marks: tuple[str, ...] = ()


class Recorded(BaseModel, frozen=True):
    """How the conversation ended and was scored, in its file's own words."""

    termination_reason: str
    passed: bool | None = None
    db_match: bool | None = None
