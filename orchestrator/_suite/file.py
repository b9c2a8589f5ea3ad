"""A suite's file, and the settings of each run that it asks for. See docs/guides/nightly.md."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from orchestrator._episode.job import ModelSettings
from orchestrator._eval.plan import Seed, Selection
from orchestrator._eval.settings import Settings
from orchestrator._files import Document, read_document
from orchestrator._packs.format.strict import Strict

FOLDER_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"

FolderName = Annotated[str, Field(pattern=FOLDER_NAME)]
Text = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=1)]


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class GateOptions(Strict):
    min_pass_rate: float | None = Field(None, ge=0, le=1)
    baseline: Text | None = None
    accept_upper_bound: bool = False


class Helper(Strict):
    """A model that plays the user or judges."""

    model: Text
    base_url: Text | None = None


class _Direct(Strict):
    """Each goes to the run's Settings under its own name. Add a new setting here alone."""

    trials: Annotated[int, Field(ge=1, le=10_000)] = 1
    seed: Seed = 0
    parallel: Annotated[int, Field(ge=1, le=4096)] = 8
    attempts: Count = 3
    runtime: Literal["docker", "process"] = "docker"
    base_image: Text | None = None
    max_cost: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=0)
    workers: Count | None = None
    ray: Text | None = None


class RunOptions(_Direct):
    tasks: list[Text] = []
    split: Text | None = None
    limit: Count | None = None
    step_limit: Count | None = None
    token_limit: Count | None = None
    time_limit: float | None = Field(None, ge=0.001, le=1e7)
    user_models: list[Annotated[Helper, _short_for("model")]] = []
    judge_model: Annotated[Helper | None, _short_for("model")] = None
    prices: Text | None = None
    gates: GateOptions = GateOptions()


class PackEntry(RunOptions):
    pack: Text
    label: FolderName | None = None


class ModelEntry(Strict):
    model: Text | None = None
    agent: Text | None = None
    label: FolderName | None = None
    base_url: Text | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    args: dict[str, Any] = {}
    retries: int = Field(5, ge=0)
    timeout: Count = 600

    @model_validator(mode="after")
    def _names_who_plays(self) -> "ModelEntry":
        if not self.model and not self.agent:
            raise ValueError("names nobody. Add `model`, `agent` or both.")
        if not self.model and (self.base_url or self.args or self.temperature is not None):
            raise ValueError("base_url, temperature and args need `model`. Add it.")
        return self


class SuiteFile(RunOptions):
    name: FolderName
    packs: list[Annotated[PackEntry, _short_for("pack")]] = Field(min_length=1)
    models: list[Annotated[ModelEntry, _short_for("model")]] = Field(min_length=1)

    def options_for(self, pack: PackEntry) -> RunOptions:
        """The suite's, with those that the pack's entry gives in their place."""
        shared = RunOptions.model_construct(
            **{k: getattr(self, k) for k in RunOptions.model_fields}
        )
        own = {k: getattr(pack, k) for k in pack.model_fields_set if k in RunOptions.model_fields}
        own["gates"] = self.gates.model_copy(update=pack.gates.model_dump(exclude_unset=True))
        return shared.model_copy(update=own)


def read_suite(path: Path) -> tuple[SuiteFile, Document]:
    document = read_document(path)
    return document.read_as(TypeAdapter(SuiteFile)), document


def run_settings(pack: str, who: ModelEntry, options: RunOptions, beside: Path) -> Settings:
    """`beside` is the folder of the suite's file, where its paths start."""
    model = ModelSettings(
        name=who.model or "",
        **who.model_dump(include={"base_url", "temperature", "args", "retries", "timeout"}),
    )
    judge, agent = options.judge_model, who.agent
    if agent and (file := beside / agent.partition("@")[0]).suffix and file.is_file():
        agent = str(beside / agent)
    limits = {
        "steps": options.step_limit,
        "tokens": options.token_limit,
        "seconds": options.time_limit,
    }
    return Settings(
        pack=str(beside / pack) if (beside / pack).exists() else pack,
        agent=agent,
        model=model if who.model else None,
        user_models=[model.beside(user.model, user.base_url) for user in options.user_models],
        judge_model=model.beside(judge.model, judge.base_url) if judge else None,
        prices=beside / options.prices if options.prices else None,
        selection=Selection(globs=options.tasks, split=options.split, limit=options.limit),
        limits={name: value for name, value in limits.items() if value is not None},
        **{name: getattr(options, name) for name in _Direct.model_fields},
    )
