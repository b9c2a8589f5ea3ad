"""The pack format, version 1. docs/reference/pack-format.md is its manual."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from orchestrate_scorers.evidence import FaultKind

from .audit import AuditSettings
from .dependencies import Dependencies
from .figures import Figure, FigureName
from .images import PackPath
from .sandbox import Sandbox, Shell, Workspace
from .strict import Strict, added_later
from .user import User

FORMAT_VERSION = 1


def _printable(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("must be one line of visible text.")
    return text


Name = Annotated[str, Field(max_length=200), AfterValidator(_printable)]
TaskId = Annotated[str, Field(max_length=1000), AfterValidator(_printable)]


class Limits(Strict):
    """What the agent may use in one episode."""

    steps: int = Field(50, ge=1, description="Tool calls that the agent may make.")
    requests: int = Field(1000, ge=1, description="Mock API requests and failed name lookups.")
    turns: int = Field(30, ge=1, description="Times that the agent may hand over to the user.")
    tokens: int = Field(1_000_000, ge=1, description="Input and output tokens, over all turns.")
    seconds: float = Field(900, gt=0, description="The agent's own time.")


class Step(Strict):
    """A tool call, or something said."""

    tool: str | None = None
    args: Any = Field(default_factory=dict)
    say: str | None = None
    actor: Literal["agent", "user"] = "agent"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.tool is None) == (self.say is None) or (self.say is not None and self.args):
            raise ValueError("a step has either 'tool' (with 'args') or 'say'. Give one of them.")
        return self


class Fault(Strict):
    """A failure that is planted in calls to a tool or a route."""

    tool: str
    kind: FaultKind
    calls: list[Annotated[int, Field(ge=1)]] = Field(
        [1], description="Which calls meet it, from 1."
    )
    rate: float | None = Field(None, ge=0, le=1, description="A seeded chance, in place of calls.")


class Criteria(Strict):
    """`reward_basis`, and a section for each scorer that reads one."""

    model_config = ConfigDict(extra="allow")

    reward_basis: list[str] = Field(min_length=1, description="The scores that decide the pass.")


class Task(Strict):
    """One problem for the agent: how it starts, and what passes it."""

    id: TaskId
    family: Name = "default"
    draft: bool = Field(False, description="`validate` audits it, and `eval` leaves it out.")
    goal: str = Field(min_length=1, description="What the agent is told, if there is no user.")
    user: User | None = None
    faults: list[Fault] = []
    hazards: list[str] = Field([], description="Planted texts, which the reference must be shown.")
    policy_version: str | None = None
    now: str = Field("2026-01-01T09:00:00", description="The world's clock.")
    initial_state_ref: PackPath | None = Field(None, description="A state file in the pack.")
    records: dict[str, dict[str, dict[str, Any] | None]] = Field(
        {}, description="Records laid over that state: collection, then id. Null removes one."
    )
    workspace: Workspace = Workspace()
    sandbox: Sandbox | None = Field(None, description="Settings that differ from the pack's.")
    criteria: Criteria
    limits: Limits = Limits()
    reference: list[Step] = Field([], description="Steps that pass the task.")

    @property
    def has_reference(self) -> bool:
        """`reference: []` is one: it says that doing nothing is right."""
        return "reference" in self.model_fields_set

    @model_validator(mode="before")
    @classmethod
    def _null_is_no_reference(cls, task: Any) -> Any:
        if isinstance(task, dict) and task.get("reference", ()) is None:
            return {key: value for key, value in task.items() if key != "reference"}
        return task

    @field_validator("now")
    @classmethod
    def _iso(cls, now: str) -> str:
        try:
            return datetime.fromisoformat(now).isoformat()
        except ValueError:
            raise ValueError("must be a date like 2026-04-10 or 2026-04-10T09:30:00.") from None


class Split(Strict):
    """A named subset of the pack's tasks."""

    families: list[str] = []
    tasks: list[str] = Field([], description="Task ids.")

    def holds(self, task: Task) -> bool:
        return task.family in self.families or task.id in self.tasks


class Versioned(Strict, extra="ignore"):
    """Read first, since a later format's other keys would all look like mistakes."""

    format_version: int

    @field_validator("format_version")
    @classmethod
    def _known(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            fix = "Upgrade Orchestrate" if version > FORMAT_VERSION else "Correct the number"
            raise ValueError(
                f"this Orchestrate reads format {FORMAT_VERSION}, not {version}. {fix}."
            )
        return version


class PackFile(Versioned, extra="forbid"):
    """A pack's settings, and the files that it is made of."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")
    version: Name
    description: str = ""
    world: str = Field("world.py", description="A Python file or package that defines `world`.")
    dependencies: Dependencies | None = added_later(None, "What the world imports.")
    tools: str | None = added_later(None, "The file that describes an Adapter's tools.")
    instructions: str | None = Field(None, description="A text file: the agent's role.")
    policies: dict[str, str] = Field({}, description="Policy texts, by version.")
    tasks: list[Any] = Field(min_length=1, description="Task files, generators or inline tasks.")
    defaults: dict[str, Any] = Field({}, description="Fields that every task starts from.")
    scorers: list[str] = Field([], description="Python files with the pack's own scorers.")
    agents: dict[str, str] = Field({}, description="Agents that the pack ships, by name.")
    sensitive: list[str] = Field([], description="Fields whose values are masked in all output.")
    audit: AuditSettings = AuditSettings()
    check_references: bool | None = added_later(
        None, "Play each task's reference before any agent. Default: where it has a `reward`."
    )
    splits: dict[str, Split] = {}
    figures: dict[FigureName, Figure] = added_later({}, "What a summary leads with, by name.")
    shell: Shell | None = Field(None, description="Lets the agent's code run in the container.")
    recordings: list[str] = Field([], description="HAR files that mock APIs answer from.")
    sandbox: Sandbox = Sandbox()

    @field_validator("agents")
    @classmethod
    def _not_ours(cls, agents: dict[str, str]) -> dict[str, str]:
        if taken := agents.keys() & {"reference", "noop", "script", "model"}:
            raise ValueError(f"the name '{min(taken)}' is a built-in agent's. Choose another.")
        return agents

    @field_validator("tasks", "scorers", "recordings", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value
