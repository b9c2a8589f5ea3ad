"""What a worker is told: the job, and entries of the plan."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from orchestrator._packs.format.pack_file import Step
from orchestrator._packs.format.user import Persona

from .program import Program


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Entry(Frozen):
    """One episode of the plan."""

    episode_id: str
    task_id: str
    trial: int
    seed: int
    case: str | None = None
    steps: list[Step] | None = None
    persona: Persona | None = None
    simulator: str | None = None
    """`scripted`, or the name of a user model."""


class ModelSettings(Frozen):
    name: str
    base_url: str | None = None
    temperature: float | None = None
    args: dict[str, Any] = {}
    retries: int = 5
    timeout: int = 600

    def beside(self, name: str, base_url: str | None) -> "ModelSettings":
        """Settings for another role. A server is shared only on one provider, whose key it has."""
        if not self.name or name.split("/")[0] == self.name.split("/")[0]:
            base_url = base_url or self.base_url
        return ModelSettings(
            name=name, base_url=base_url, retries=self.retries, timeout=self.timeout
        )


class Price(Frozen):
    """US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    input_cache_read: float | None = Field(None, ge=0)
    input_cache_write: float | None = Field(None, ge=0)
    """For the provider's prompt cache. Default: as `input`."""


Prices = dict[str, Price]
"""By model, as the user names it."""


class Job(Frozen):
    run_id: str
    pack_folder: str
    log_folder: str
    runtime: str
    base_image: str | None
    images: dict[str, str]
    agent: str
    foreign_agent: bool
    """An Inspect solver or agent of the user's, which may do anything."""
    program: Program | None = None
    model: ModelSettings | None
    user_models: list[ModelSettings]
    limits: dict[str, Any]
    """Overrides of every task's limits."""
    parallel: int
    attempts: int
    judge_model: ModelSettings | None = None
    prices: Prices = {}
    cache: bool = False
    expected: int = 0
    """Episodes in the pack's own sandbox, whose containers are worth starting ahead."""

    def models(self) -> list[ModelSettings]:
        return [model for model in (self.model, *self.user_models, self.judge_model) if model]
