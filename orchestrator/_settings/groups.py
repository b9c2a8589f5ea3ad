"""Every setting of a run, in the groups that its parts are handed.

A field made with `setting` is at once a flag of `eval`, a key of a suite and a keyword of
`evaluate()`.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from orchestrator._errors import InputError

from .declaration import setting
from .gates import Gates
from .hosts import checked_hosts
from .listening import Listening
from .prompts import PromptFiles
from .sweep import SweepSettings

RuntimeName = Literal["docker", "oci", "process"]
ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Persona = Literal["cooperative", "terse", "confused", "impatient", "manipulative"]


@dataclass(frozen=True, kw_only=True)
class AgentChoice:
    """Who plays, if not the model by our own loop."""

    name: str | None = setting(
        None,
        "claude-code, codex or mini-swe-agent (NAME==VERSION for another version), your function, "
        "or Inspect solver or agent (file.py@name), your service (URL), a program for the "
        "container (FILE.yaml), one that the pack ships, noop, or reference (the default with no "
        "model).",
        "NAME",
        keyword="agent",
    )
    settings: Path | None = setting(
        None,
        "Your own set-up for a coding agent: a folder laid out as ~/.claude or ~/.codex is.",
        "DIR",
        keyword="agent_settings",
    )
    script: Path | None = setting(
        None, "Play fixed steps, or the transcripts in τ²-bench's results.", "FILE"
    )
    function: Callable[..., Any] | None = None
    """Given to `evaluate()` in place of a name."""


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """A model, and how it is called. These are the agent's; `beside` makes another role's."""

    name: str = setting(
        "",
        "Any Inspect model, such as openai/gpt-5. Or INSPECT_EVAL_MODEL.",
        "NAME",
        keyword="model",
    )
    base_url: str | None = setting(None, "The model's server.", "URL", keyword="model_base_url")
    args: dict[str, Any] = setting(
        {},
        "An argument for Inspect's provider.",
        "KEY=VALUE",
        keyword="model_args",
        flags=("--model-arg", "-M"),
    )
    temperature: float | None = setting(
        None, "For the agent's model.", "T", least=0, most=2, python_may_exceed=True
    )
    reasoning_effort: ReasoningEffort | None = setting(None, "For the agent's model.")
    max_output_tokens: int | None = setting(
        None, "The cap on each of its replies, reasoning included.", "N", least=1
    )
    generate: dict[str, Any] = setting(
        {}, "Another of Inspect's generation settings, such as top_p=0.5.", "KEY=VALUE"
    )
    retries: int = setting(5, "Retries for a model call.", "N", least=0, keyword="model_retries")
    timeout: int = setting(
        600, "After this, a model call counts as lost.", "SECONDS", least=1, keyword="model_timeout"
    )

    def beside(self, name: str, base_url: str | None) -> "ModelSettings":
        """Settings for another role. A server is shared only on one provider, whose key it has."""
        if not self.name or name.split("/")[0] == self.name.split("/")[0]:
            base_url = base_url or self.base_url
        return ModelSettings(
            name=name, base_url=base_url, retries=self.retries, timeout=self.timeout
        )

    def generation(self) -> dict[str, Any]:
        """The settings that can change a reply, which a run records and is compared by."""
        apart = ("name", "base_url", "args", "retries", "timeout")
        own = {name: value for name, value in vars(self).items() if name not in apart}
        given = {name: value for name, value in own.items() if value not in (None, {})}
        return {"temperature": self.temperature, **given}


@dataclass(frozen=True, kw_only=True)
class HelperModels:
    """The models that play the user and judge, and the prices of all models."""

    user_model: list[str] = setting(
        [], "A model to play the user. Given several, they share the episodes.", "NAME"
    )
    guided_user: bool = setting(
        False, "With --user-model: the model only reads the agent, and the script answers."
    )
    user_base_url: str | None = setting(
        None, "Their server. Default: the agent's, on one provider.", "URL"
    )
    user_temperature: float | None = setting(
        None, "For the users' models. Default: the provider's.", "T", least=0, most=2
    )
    judge_model: str | None = setting(
        None, "A model to apply rubrics and assertions, and to find bad steps.", "NAME"
    )
    judge_base_url: str | None = setting(None, "The judge's server.", "URL")
    prices: Path | None = setting(None, "Each model's dollars for a million tokens.", "FILE")
    user_servers: dict[str, str] = field(default_factory=dict)
    """By name, for a suite that gives its user models a server each."""

    def __post_init__(self) -> None:
        if self.judge_base_url and not self.judge_model:
            raise InputError("--judge-base-url needs --judge-model NAME.")
        if self.user_temperature is not None and not self.user_model:
            raise InputError("--user-temperature needs --user-model NAME.")
        if self.guided_user and not self.user_model:
            raise InputError(
                "--guided-user needs a model to read the agent. Add --user-model NAME."
            )

    def users(self, agent: ModelSettings) -> list[ModelSettings]:
        names = [name.strip() for listed in self.user_model for name in listed.split(",")]
        users = [
            agent.beside(name, self.user_servers.get(name, self.user_base_url))
            for name in dict.fromkeys(names)
        ]
        return [replace(user, temperature=self.user_temperature) for user in users]

    def judge(self, agent: ModelSettings) -> ModelSettings | None:
        return agent.beside(self.judge_model, self.judge_base_url) if self.judge_model else None


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which of a pack's tasks are played."""

    globs: list[str] = setting([], "Tasks by id. Can be repeated.", "GLOB", keyword="tasks")
    split: str | None = setting(None, "Tasks in this split of the pack.", "NAME")
    limit: int | None = setting(None, "The first N tasks.", "N", least=1)


def _shard(text: str) -> str:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise ValueError("write I/N, such as 2/3, with I from 1 to N.")
    return text


@dataclass(frozen=True, kw_only=True)
class PlanSettings:
    """Which episodes a run holds."""

    selection: Selection = field(default_factory=Selection)
    trials: int = setting(1, "Episodes a task.", "K", least=1, most=10_000, python_may_exceed=True)
    seed: int = setting(0, "Varies names, dates and amounts.", "S", least=0, most=2**63 - 1)
    personas: list[Persona] = setting(
        [], "Replace the users' personas. Can be repeated.", keyword="persona"
    )
    shard: str | None = setting(None, "Run the Ith of N parts, from 1.", "I/N", check=_shard)

    def shard_numbers(self) -> tuple[int, int] | None:
        if self.shard is None:
            return None
        number, _, count = self.shard.partition("/")
        return int(number), int(count)


@dataclass(frozen=True, kw_only=True)
class EpisodeLimits:
    """Each replaces every task's own limit of the same name."""

    steps: int | None = setting(None, "Tool calls an episode.", "N", least=1, keyword="step_limit")
    tokens: int | None = setting(None, "Tokens an episode.", "N", least=1, keyword="token_limit")
    seconds: float | None = setting(
        None, "The agent's time an episode.", "SECONDS", least=0.001, most=1e7, keyword="time_limit"
    )

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How a worker plays its episodes."""

    parallel: int = setting(8, "Episodes at once.", "N", least=1, most=4096, python_may_exceed=True)
    attempts: int = setting(3, "Tries for an episode that meets a passing fault.", "N", least=1)
    cache: bool = setting(False, "Reuse model replies of the same task, trial and seed.")
    skip_reference_check: bool = setting(
        False, "Do not play an imported task's own solution first, to see whether it is broken."
    )


@dataclass(frozen=True, kw_only=True)
class SandboxSettings:
    """What the episodes run in."""

    runtime: RuntimeName = setting(
        "docker", "`oci` is runc or crun, with no daemon. `process` isolates nothing."
    )
    base_image: str | None = setting(None, "Build on this image. It needs Python 3.9+.", "IMAGE")
    oci_runtime: str | None = setting(
        None, "Such as runsc, for gVisor. Replaces the pack's.", "NAME"
    )
    allow_host: list[str] = setting(
        [],
        "A host that episodes may reach. Can be repeated.",
        "NAME[=HOST:PORT]",
        check=checked_hosts,
    )
    allow_verifier_host: list[str] = setting(
        [], "The same, for a task's tests alone.", "NAME[=HOST:PORT]", check=checked_hosts
    )


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where the workers run."""

    workers: int | None = setting(None, "Worker processes. Default: by the cores.", "N", least=1)
    ray: str | None = setting(None, "Run on this Ray cluster.", "ADDRESS")


@dataclass(frozen=True, kw_only=True)
class BudgetLimits:
    """What the whole run may spend."""

    max_cost: float | None = setting(None, "Start no episode once this is spent.", "USD", least=0)
    max_tokens: int | None = setting(None, "Start no episode once these are used.", "N", least=0)


@dataclass(frozen=True, kw_only=True)
class RunFolders:
    """Where the run is kept, and what earlier work it takes up."""

    out: Path | None = setting(None, "The run folder. Default: a new one under runs/.", "DIR")
    resume: bool = setting(False, "Run the episodes of --out that have no score.")
    reuse: Path | None = setting(None, "Carry over this run's episodes of unchanged tasks.", "RUN")


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """The files for CI, besides the run folder."""

    junit: Path | None = setting(None, "Write JUnit XML.", "FILE")
    markdown: Path | None = setting(None, "Write summary.md here too.", "FILE")

    def __post_init__(self) -> None:
        """Checked first, so that no run is paid for only to lose its answer."""
        for file in filter(None, vars(self).values()):
            nearest = next(
                path for path in (file, *file.absolute().parents) if os.path.exists(path)
            )
            if nearest.is_dir() == (nearest == file) or not os.access(nearest, os.W_OK):
                raise InputError(f"{file}: cannot be written. Name a file in a folder of yours.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that the user asked of a run. `checking.settings_of` makes it from keywords."""

    pack: str
    model: ModelSettings = field(default_factory=ModelSettings)
    agent: AgentChoice = field(default_factory=AgentChoice)
    prompts: PromptFiles = field(default_factory=PromptFiles)
    listening: Listening = field(default_factory=Listening)
    helpers: HelperModels = field(default_factory=HelperModels)
    plan: PlanSettings = field(default_factory=PlanSettings)
    sweep: SweepSettings = field(default_factory=SweepSettings)
    limits: EpisodeLimits = field(default_factory=EpisodeLimits)
    execution: Execution = field(default_factory=Execution)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    placement: Placement = field(default_factory=Placement)
    budget: BudgetLimits = field(default_factory=BudgetLimits)
    folders: RunFolders = field(default_factory=RunFolders)
    audit: Path | None = setting(
        None,
        "What `validate --out` wrote. Adds the figures without the tasks that it found unsound.",
        "FILE",
    )
    gates: Gates = field(default_factory=Gates)
    outputs: Outputs = field(default_factory=Outputs)
    model_from_environment: bool = True
    """Whether INSPECT_EVAL_MODEL may name the model. A suite names all of its own."""
    own_files: tuple[Path, ...] = ()
    """Other files that the command reads, and that are no part of an agent beside them."""
