"""manifest.json: everything about a run that could move a score."""

import importlib.metadata
import platform
import secrets
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field, field_validator

from orchestrate_scorers.diagnostics import patterns
from orchestrate_scorers.judgement import PROMPT_VERSION
from orchestrate_scorers.judges import bad_step
from orchestrate_scorers.judges.questions import JUDGED
from orchestrate_scorers.judges.words import points
from orchestrator._episode.fork_point import ForkPoint
from orchestrator._episode.job import Prices
from orchestrator._packs.format.pack_file import Limits, Task
from orchestrator._packs.pack import Pack
from orchestrator._packs.sources import scorer_digest
from orchestrator._redaction.model_settings import recorded_settings
from orchestrator._settings import ModelSettings, RuntimeName, SandboxSettings, Selection
from orchestrator._world import hashing

from .figure_stamps import AuditStamp, FigureStamp, figure_stamps
from .sweep_stamp import SweepStamp

FORMAT_VERSION = 1
WORDS_JUDGE = "words judge"
"""Among the scorers of a run whose words were put to a judge. No scorer can have this name."""


class PackStamp(BaseModel):
    """The pack that a run's scores come from."""

    name: str
    version: str
    digest: str


class ScorerStamp(BaseModel):
    """A scorer as it was. A built-in's digest is only of its name and version."""

    version: str
    digest: str


class ModelStamp(BaseModel):
    """A model as it was asked for, and as it answered."""

    requested: str
    resolved: list[str] = []
    """As the provider named it in its replies."""
    settings: dict[str, Any]


class TextStamp(BaseModel):
    """A text as it may be shown, which is masked, and the digest of it as it was given."""

    text: str
    digest: str


class PromptsStamp(BaseModel):
    """What `--system-prompt` and `--tool-descriptions` held."""

    system_prompt: TextStamp | None = None
    tool_descriptions: dict[str, TextStamp] = {}
    beside_agent: list[str] = []
    """The names of these files in the agent's folder, of which they are no part."""


class TranscriptsStamp(BaseModel):
    """The result file whose transcripts a run played."""

    file: str
    agent: str
    user: str | None
    """The models that the file names. None where the agent worked alone."""
    left_out: list[str] = []
    """Its tasks that the pack lacks."""
    changed: dict[str, list[str]] = {}
    """For each part of a task, the tasks in which the pack's is not the file's."""
    cautions: list[str] = []


class Manifest(BaseModel):
    """What a run was asked to do, and with what."""

    format_version: int = FORMAT_VERSION
    run_id: str
    created: str
    pack: PackStamp
    pack_since: str | None = None
    """When this edition of the pack was first used for these episodes, if not at `created`."""
    scorers: dict[str, ScorerStamp]
    image: str | None
    images: dict[str, str] = {}
    """All of them, where tasks differ. One that could not be had holds the reason."""
    base_image: str | None = None
    """The one that was built on. Older runs have it only where the user named it."""
    runtime: RuntimeName
    oci_runtime: str | None = None
    """The one that replaced the pack's."""
    allow_host: list[str] = []
    allow_verifier_host: list[str] = []
    agent: str
    agent_digest: str | None = None
    """Of the script, or of the file that holds the agent."""
    agent_files: dict[str, str] | None = None
    """A digest of each file in the folder of the agent's Python file, at any depth."""
    agent_program: dict[str, Any] | None = None
    """An agent program's command and packages, and the keys of its own among `images`."""
    agent_versions: list[str] = []
    """As a service named itself in its answers."""
    agent_named: bool
    """False where the reference ran only because nothing else was asked for."""
    transcripts: TranscriptsStamp | None = Field(None, exclude_if=lambda stamp: stamp is None)
    prompts: PromptsStamp | None = None
    """None where the agent got the pack's own."""
    models: dict[str, ModelStamp]
    """By role: `agent`, `judge`, and `user:NAME` for each user model."""
    prices: Prices = {}
    cache: bool = False
    simulators: dict[str, str] = {}
    """The version of each one's rules or prompt."""
    personas: list[str] = []
    """Those that replaced the tasks' own."""
    limits: dict[str, Any]
    seed: int
    trials: int = Field(ge=0, lt=10**8)
    selection: Selection
    drafts_left_out: int = 0
    unchecked_tasks: dict[str, str] = Field({}, exclude_if=lambda tasks: not tasks)
    """Those whose own solution was due to pass first, and why that shows nothing."""
    figures: dict[str, FigureStamp] = Field({}, exclude_if=lambda figures: not figures)
    audit: AuditStamp | None = Field(None, exclude_if=lambda audit: audit is None)
    sweep: SweepStamp | None = Field(None, exclude_if=lambda sweep: sweep is None)
    fork: ForkPoint | None = Field(None, exclude_if=lambda fork: fork is None)
    planned: int
    limit_flags: dict[str, Any] = {}
    """The limits that replaced every task's own."""
    shard: tuple[int, int] | None = None
    planned_in_all_shards: int
    rescored_from: str | None = None
    reused_from: str | None = None
    merged_from: list[str] = []
    missing_shards: list[str] = []
    versions: dict[str, str]

    @property
    def pack_date(self) -> str:
        """Of two runs, the one with the later date has the pack by which both are scored."""
        return self.pack_since or self.created

    @property
    def sandbox_settings(self) -> SandboxSettings:
        """For playing its episodes again. A stored run is no consent to reach the hosts it names."""
        return SandboxSettings(
            runtime=self.runtime, base_image=self.base_image, oci_runtime=self.oci_runtime
        )

    def sandbox_in(self, runtime: RuntimeName | None, oci_runtime: str | None) -> SandboxSettings:
        """`sandbox_settings`, with what a command's flags put in their place."""
        settings = replace(self.sandbox_settings, runtime=runtime or self.runtime)
        if oci_runtime or settings.runtime == "process":
            settings = replace(settings, oci_runtime=oci_runtime)
        return settings

    @field_validator("limits")
    @classmethod
    def _has_sections(cls, limits: dict[str, Any]) -> dict[str, Any]:
        sections = [limits.get(name, {}) for name in ("sandbox", "shell", "task_sandboxes")]
        if not all(isinstance(section, dict) for section in sections):
            raise ValueError("a section is not an object")
        return limits


def new_identity(pack: Pack) -> tuple[str, str]:
    """A run's id, and the time at which it was made."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{pack.name}-{secrets.token_hex(3)}", now.isoformat(
        timespec="seconds"
    )


def pack_stamp(pack: Pack) -> PackStamp:
    return PackStamp(name=pack.name, version=pack.file.version, digest=pack.digest)


def scored_by(manifest: Manifest, pack: Pack, seeds: set[int], *, judged: bool = True) -> Manifest:
    """The manifest, with this pack, its figures and today's scorers in it.

    `judged` is false where its judge was not asked all that this pack asks.
    """
    scorers = {patterns.NAME: _built_in_stamp(patterns.NAME, patterns.VERSION)}
    judge = manifest.models.get("judge") if judged else None
    # The judge's prompt and model are part of the version of each scorer that needs them.
    suffix = f"+prompt{PROMPT_VERSION}+{judge.requested}" if judge else ""
    for scorer in {one.name: one for seed in sorted(seeds) for one in pack.scorers(seed)}.values():
        if scorer in JUDGED:
            scorers[scorer.name] = _built_in_stamp(scorer.name, scorer.version + suffix)
        elif scorer.built_in:
            scorers[scorer.name] = _built_in_stamp(scorer.name, scorer.version)
        else:
            scorers[scorer.name] = ScorerStamp(version=scorer.version, digest=scorer_digest(scorer))
    if judge:
        scorers[bad_step.NAME] = _built_in_stamp(bad_step.NAME, "1" + suffix)
    if (reader := manifest.models.get("judge")) and any(
        points.overrulable(task.criteria.model_dump(), pack.scorers(seed))
        for seed in seeds
        for task in pack.tasks(seed).values()
    ):
        version = f"{points.VERSION}+prompt{PROMPT_VERSION}+{reader.requested}"
        scorers[WORDS_JUDGE] = _built_in_stamp(WORDS_JUDGE, version)
    return manifest.model_copy(
        update={"pack": pack_stamp(pack), "scorers": scorers, "figures": figure_stamps(pack.file)}
    )


def with_words_unread(manifest: Manifest, sources: Iterable[Manifest]) -> Manifest:
    """For a run made from others with no judge at hand, where some words were never put to one."""
    scorers = {name: one for name, one in manifest.scorers.items() if name != WORDS_JUDGE}
    if any(WORDS_JUDGE in source.scorers for source in sources):
        # Its own id, since no other run is judged in just the same part.
        scorers[WORDS_JUDGE] = _built_in_stamp(WORDS_JUDGE, f"in part, {manifest.run_id}")
    return manifest.model_copy(update={"scorers": scorers})


def _built_in_stamp(name: str, version: str) -> ScorerStamp:
    return ScorerStamp(version=version, digest=hashing.digest(name, version))


def model_stamp(model: ModelSettings) -> ModelStamp:
    settings = recorded_settings(model.base_url, model.args, model.generation())
    return ModelStamp(requested=model.name, settings=settings)


def limits_stamp(pack: Pack, task_ids: set[str], seed: int) -> dict[str, Any]:
    tasks = pack.tasks(seed)
    return limits_of(pack, [tasks[name] for name in tasks if name in task_ids])


def limits_of(pack: Pack, tasks: Collection[Task]) -> dict[str, Any]:
    """Each limit's value, or all its values where tasks differ, and the container's."""
    limits: dict[str, Any] = {}
    for name in Limits.model_fields:
        values = sorted({getattr(task.limits, name) for task in tasks})
        if len(values) == 1:
            limits[name] = values[0]
        elif values:
            limits[name] = values
    if own := {
        task.id: task.sandbox.model_dump(exclude_unset=True) for task in tasks if task.sandbox
    }:
        limits["task_sandboxes"] = own
    if pack.file.shell:
        limits["shell"] = pack.file.shell.model_dump(include={"command_seconds", "output_bytes"})
    return {**limits, "sandbox": pack.file.sandbox.model_dump()}


def versions() -> dict[str, str]:
    packages = {name: importlib.metadata.version(name) for name in ("orchestrate", "inspect-ai")}
    return {**packages, "python": platform.python_version()}
