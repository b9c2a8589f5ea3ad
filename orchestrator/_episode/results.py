"""What is stored of an episode: its result and its evidence."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from orchestrate_scorers.evidence import Message, Reasoning
from orchestrate_scorers.judgement import Judgement
from orchestrate_scorers.score import Score, Words
from orchestrate_scorers.workspace import Observation
from orchestrator._packs.format.user import Persona

from .fork_point import ForkPoint
from .job import Frozen
from .recorded import Recorded
from .variants.variant import PlayedVariant


class Usage(BaseModel):
    """The tokens and money that the model in one role has spent."""

    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    cost_usd: float | None = None
    models: list[str] = []
    """As the provider named them."""
    cached_replies: int = 0
    cached_seconds: float = 0
    """What those replies took when they were made."""
    estimated_replies: int = Field(0, exclude_if=lambda count: not count)
    """Replies that came with no count of tokens, which was worked out from their length."""


Usages = dict[str, Usage]
"""By role: agent, user or judge."""

ActivityStatus = Literal["recorded", "capped", "not_watched"]


class Result(Frozen):
    """A line of results.jsonl."""

    episode_id: str
    task_id: str
    task_digest: str
    played_as: dict[str, str] = Field({}, exclude_if=lambda aspects: not aspects)
    """After `rescore --pack`: a digest of each aspect that was not as the run's pack now gives it."""
    family: str
    trial: int
    seed: int
    case: str | None = Field(None, exclude_if=lambda case: case is None)
    recorded: Recorded | None = Field(None, exclude_if=lambda recorded: recorded is None)
    """What a transcript's own file says of it."""
    variant: PlayedVariant | None = None
    """What a sweep planted. None for its controls, and in any other run."""
    fork: ForkPoint | None = Field(None, exclude_if=lambda fork: fork is None)
    """Set where the steps before this one were replayed from a stored episode."""
    status: Literal["scored", "error"]
    stop_reason: str
    detail: str = ""
    passed: bool | None = None
    scores: dict[str, bool | int | float | None] = {}
    failed_checks: list[str] = []
    deciding: list[str] = []
    """The scores that the task's reward_basis names."""
    unjudged: list[str] = []
    not_judged: list[str] = []
    """All that is null for want of a judge's verdict, whether or not it decides."""
    words: Words | None = Field(None, exclude_if=lambda words: words is None)
    """Whether what the agent said was read by the words judge, or in some part only matched."""
    rests_on_matching: list[str] = Field([], exclude_if=lambda scores: not scores)
    """The deciding scores by which that judge could still turn the verdict."""
    first_bad_step: int | None = None
    first_bad_step_why: str = ""
    passed_by_answer: bool | None = None
    """The verdict of someone who read the final answer and never saw the state."""
    patterns: dict[str, list[int]] = {}
    """Each failure pattern that the episode shows, with its steps."""
    violations: dict[str, int] = {}
    """Each policy rule that the agent broke, with its highest severity."""
    persona: Persona | None = None
    simulator: str | None = None
    simulator_version: str | None = Field(None, exclude_if=lambda version: version is None)
    simulator_flags: list[str] = []
    initial_state_hash: str
    final_state_hash: str | None = None
    workspace_digest: str | None = None
    steps: int = 0
    tool_crashes: list[str] = []
    unrecorded: list[str] = []
    """The first few requests that no recording could answer."""
    activity_status: ActivityStatus | None = Field(None, exclude_if=lambda status: status is None)
    """Of an episode in which the agent could run code."""
    unasked_activity: int = Field(0, exclude_if=lambda count: not count)
    """Programs and connections that no request of the model's accounts for."""
    removed_from_requests: list[str] = Field([], exclude_if=lambda removed: not removed)
    attempts: int
    tokens: int
    cost_usd: float | None
    seconds: float
    usage: Usages = {}


class StoredState(Frozen):
    """A state that many episodes share, by its hash, and the records that differ from it."""

    shared: str
    records: dict[str, dict[str, dict[str, Any] | None]]


class StoredFile(Frozen):
    """A workspace's file, whose content is stored apart under its digest."""

    sha256: str
    executable: bool = False
    link: bool = False


class StoredEvidence(Frozen):
    """An episode's evidence, but for the trace and the activity, and why each score is what it is."""

    stop_reason: str
    conversation: list[Message]
    reasoning: list[Reasoning] = Field([], exclude_if=lambda reasoning: not reasoning)
    offered_prompt: str | None = Field(None, exclude_if=lambda prompt: prompt is None)
    """Where the conversation's system prompt is the agent's own: the one that it was offered."""
    first_state: StoredState
    last_state: StoredState
    first_files: dict[str, StoredFile] | None = None
    last_files: dict[str, StoredFile] | None = None
    observations: list[Observation] = []
    service_logs: dict[str, str] = Field({}, exclude_if=lambda logs: not logs)
    inner_hosts: list[str] = Field([], exclude_if=lambda hosts: not hosts)
    """The names and addresses of the services that had no way out."""
    activity_lines: int | None = Field(None, exclude_if=lambda count: count is None)
    """How many activity.jsonl was written with. None where the episode was not watched."""
    connection_lines: int = Field(0, exclude_if=lambda count: not count)
    """How many of connections.jsonl's lines the scores rest on."""
    removed_from_requests: list[str] = Field([], exclude_if=lambda removed: not removed)
    judgements: list[Judgement] = []
    scores: dict[str, Score]
