"""What a worker is told: the job, and entries of the plan."""

import dataclasses
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat

from orchestrator._packs.format.pack_file import Step
from orchestrator._packs.format.user import Persona
from orchestrator._packs.prompts import Prompts
from orchestrator._settings import Execution, Listening, ModelSettings, SandboxSettings
from orchestrator._simulator.versions import GUIDED

from .fork_point import ForkPoint, Recording
from .program import Program, SetUp
from .recorded import Recorded, RecordedMessage
from .variants.variant import Variant


class Frozen(BaseModel):
    """The base of records that cannot be changed once they are made."""

    model_config = ConfigDict(frozen=True)


class Entry(Frozen):
    """One episode of the plan."""

    episode_id: str
    task_id: str
    trial: int
    seed: int
    case: str | None = None
    steps: list[Step] | list[RecordedMessage] | None = None
    persona: Persona | None = None
    simulator: str | None = None
    """`scripted`, the name of a user model, or that name after `guided:`."""
    steps_only: bool = Field(False, exclude_if=lambda steps_only: not steps_only)
    """Nobody but `steps` speaks for the user, not even to open."""
    recorded: Recorded | None = Field(None, exclude_if=lambda recorded: recorded is None)
    """Set where `steps` are a transcript's messages."""
    variant: Variant | None = Field(None, exclude_if=lambda variant: variant is None)
    fork: ForkPoint | None = Field(None, exclude_if=lambda fork: fork is None)


class Models(Frozen):
    """The model in each role of a run."""

    agent: ModelSettings | None
    users: list[ModelSettings]
    judge: ModelSettings | None
    guided: bool = False
    """The users' models only read, and the script answers."""

    def simulators(self) -> dict[str, ModelSettings]:
        """The users' models, under the names that results give their simulators."""
        kind = GUIDED if self.guided else ""
        return {f"{kind}{model.name}": model for model in self.users}

    def by_role(self) -> dict[str, ModelSettings]:
        """Under the names that the manifest gives the roles."""
        users = {f"user:{name}": model for name, model in self.simulators().items()}
        roles = {"agent": self.agent, **users, "judge": self.judge}
        return {role: model for role, model in roles.items() if model}


def _optional() -> Any:
    """Left out of a manifest when not given, as it was before the field existed."""
    return Field(None, exclude_if=lambda value: value is None)


class Rates(Frozen):
    """US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    input_cache_read: float | None = Field(None, ge=0)
    input_cache_write: float | None = Field(None, ge=0)
    """For the provider's prompt cache. Default: as `input`."""
    input_cache_write_1h: NonNegativeFloat | None = _optional()
    """For what is cached for an hour. Default: as `input_cache_write`."""


class Tier(Rates):
    """The rates of a whole request whose prompt has more than `above` tokens."""

    above: int = Field(ge=0)


class Price(Rates):
    """What a model's tokens cost."""

    tiers: list[Tier] | None = _optional()
    source: str | None = _optional()
    """The price list that it comes from, where the user did not give it."""

    def for_prompt(self, tokens: int) -> Rates:
        reached = [tier for tier in self.tiers or [] if tokens > tier.above]
        return max(reached, key=lambda tier: tier.above, default=self)


Prices = dict[str, Price]
"""By model, as the user names it."""


class Job(Frozen):
    """All that a worker needs to play any of a run's episodes."""

    run_id: str
    pack_folder: str
    log_folder: str
    sandbox: SandboxSettings
    images: dict[str, str]
    agent: str
    foreign_agent: bool
    """Code of the user's, which may do anything."""
    service: str | None = None
    """The agent's URL, with its credentials."""
    listening: Listening = Listening()
    function_address: str | None = None
    """Where the caller of `evaluate()` offers its function."""
    function_file: str | None = None
    """Where a cluster's node has that function."""
    program: Program | None = None
    set_up: SetUp = Field({}, repr=False)
    prompts: Prompts = Prompts()
    recording: Recording | None = Field(None, repr=False)
    """Of the episode that a fork goes back into."""
    models: Models
    limits: dict[str, Any]
    """Overrides of every task's limits."""
    execution: Execution
    prices: Prices = {}
    expected: int = 0
    """Episodes in the pack's own sandbox, whose containers are worth starting ahead."""

    def with_slots(self, parallel: int, **changes: Any) -> "Job":
        """For one worker, which has only a share of the run's episodes in flight."""
        execution = dataclasses.replace(self.execution, parallel=parallel)
        return self.model_copy(update={"execution": execution, **changes})
