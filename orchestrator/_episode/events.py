"""What a worker tells back."""

from typing import Annotated, Literal

from pydantic import Field

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.connection import Connection
from orchestrate_scorers.evidence import TraceLine

from .job import Frozen
from .results import Result, StoredEvidence, Usages


class EntriesWanted(Frozen):
    """Asks for up to this many entries. The answer is a list, empty when there are no more."""

    kind: Literal["want"] = "want"
    count: int


class Started(Frozen):
    """An attempt at an episode has begun."""

    kind: Literal["started"] = "started"
    episode_id: str


class Traced(Frozen):
    """A call has been added to an episode's trace."""

    kind: Literal["traced"] = "traced"
    episode_id: str
    line: TraceLine


class Retrying(Frozen):
    """An attempt met a fault that was not the agent's, and another will follow."""

    kind: Literal["retrying"] = "retrying"
    episode_id: str
    stop_reason: str
    detail: str
    usage: Usages = {}
    """Of all attempts so far."""
    verifying: bool = False
    """The agent's play stands, and only its checks run again."""


class RequestFailed(Frozen):
    """A request to a model met a passing fault. It is sent again while any retries are left."""

    kind: Literal["request_failed"] = "request_failed"
    episode_id: str
    detail: str


class Replied(Frozen):
    """A model has answered."""

    kind: Literal["replied"] = "replied"
    episode_id: str
    usage: Usages
    """Of all attempts so far."""


class Finished(Frozen):
    """An episode is over, and this is all that is to be stored of it."""

    kind: Literal["finished"] = "finished"
    result: Result
    stored_evidence: StoredEvidence | None
    blobs: dict[str, str] = {}
    """The workspace's files in base64, by their SHA-256."""
    diff: str | None = None
    activity: list[Activity] | None = None
    connections: list[Connection] = []
    provider_hung: bool = False
    agent_versions: list[str] = []
    """As a service named itself in this episode."""


class NodeReady(Frozen):
    """A node of a cluster has built its images."""

    kind: Literal["readied"] = "readied"
    images: dict[str, str]
    base_image: str | None = None


class Failed(Frozen):
    """The worker cannot go on."""

    kind: Literal["failed"] = "failed"
    message: str
    exit_code: int


Event = Annotated[
    EntriesWanted
    | Started
    | Traced
    | Retrying
    | RequestFailed
    | Replied
    | Finished
    | NodeReady
    | Failed,
    Field(discriminator="kind"),
]


def episode_of(event: Event) -> str | None:
    if isinstance(event, Finished):
        return event.result.episode_id
    return getattr(event, "episode_id", None)
