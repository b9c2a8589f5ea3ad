"""Everything that is checked and decided before the first container starts."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator._agents.services.address import ServiceAddress
from orchestrator._episode import players
from orchestrator._episode.job import Entry, Job, Models
from orchestrator._episode.program import Program, SetUp
from orchestrator._errors import InputError
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.hosts import require_consent
from orchestrator._packs.pack import Pack
from orchestrator._packs.prompts import Prompts
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.image_names import why_broken
from orchestrator._settings import SandboxSettings, Settings
from orchestrator._simulator.versions import version_of
from orchestrator._store import manifest as stamps
from orchestrator._store.compatibility import Identity
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import MANIFEST, RunFolder

from . import agent as agents
from . import programs
from .agent_files import names_beside
from .audit_file import audit_for_plan
from .fork.planning import Fork
from .plan import (
    drafts_in,
    require_references,
    script_plan,
    shard_of,
    task_plan,
    without_idle_users,
)
from .prices import read_prices, require_prices
from .prompt_files import prompts_stamp, read_prompts
from .reference_check import unchecked_tasks
from .rescoring_work import AtHand
from .transcripts.planning import transcripts_plan
from .transcripts.result_file import holds_results
from .user_assignment import assign_users


@dataclass(frozen=True)
class Prepared:
    """A run that has passed every check, and has not started."""

    settings: Settings
    pack: Pack
    plan: list[Entry]
    """This shard's part of it."""
    manifest: Manifest
    models: Models
    program: Program | None
    prompts: Prompts
    service: ServiceAddress | None
    set_up: SetUp
    fork: Fork | None = None

    @functools.cached_property
    def identity(self) -> Identity:
        return Identity.of_planned(self.manifest, self.pack, self.plan)

    @property
    def at_hand(self) -> AtHand:
        # On a cluster the nodes have the engines, and this machine may have none.
        containers = not self.settings.placement.ray
        return AtHand(
            self.models.judge, containers, self.settings.execution.parallel, self.settings.sandbox
        )

    @property
    def sandbox_settings(self) -> SandboxSettings:
        """A resumed run keeps its base image."""
        return replace(self.settings.sandbox, base_image=self.manifest.base_image)

    def sandboxes(self) -> list[Sandbox]:
        """The pack's own, then the agent program's."""
        tasks = _tasks(self.pack, self.plan)
        sandboxes = [sandbox for task in tasks for sandbox in self.pack.sandboxes(task)]
        if self.program:
            sandboxes += [self.program.added_to(self.pack.sandbox(task)) for task in tasks]
        return sandboxes

    def job(self, folder: Path, episodes: int = 0) -> Job:
        return Job(
            run_id=self.manifest.run_id,
            pack_folder=str((folder / "pack").resolve()),
            log_folder=str((folder / "logs").resolve()),
            sandbox=self.sandbox_settings,
            images=self.manifest.images,
            agent=self.manifest.agent,
            foreign_agent=players.is_foreign(self.manifest.agent, self.pack) and not self.service,
            service=self.settings.agent.name if self.service else None,
            listening=self.settings.listening,
            program=self.program,
            set_up=self.set_up,
            prompts=self.prompts,
            recording=self.fork.recording if self.fork else None,
            models=self.models,
            limits=self.manifest.limit_flags,
            execution=self.settings.execution,
            prices=self.manifest.prices,
            expected=self._started_ahead(episodes),
        )

    def _started_ahead(self, episodes: int) -> int:
        """How many episodes get a container that was started before them."""
        if self.program or any(map(why_broken, self.manifest.images.values())):
            return 0
        if any(sandbox != self.pack.file.sandbox for sandbox in self.sandboxes()):
            return 0
        parallel = self.settings.execution.parallel
        if self.models.agent and parallel >= 8:
            return episodes
        # With no model to wait on, or few slots, only the first gain, while the worker sets up.
        return min(episodes, parallel)


def _named_models(settings: Settings) -> Models:
    model, helpers = settings.model, settings.helpers
    return Models(
        agent=model if model.name else None,
        users=helpers.users(model),
        judge=helpers.judge(model),
        guided=helpers.guided_user,
    )


def prepare(
    settings: Settings,
    *,
    with_drafts: bool = False,
    consent_later: bool = False,
    fork: Fork | None = None,
) -> Prepared:
    """`consent_later`: the caller checks the hosts that each task asks for, as it plays it."""
    pack = Pack(settings.pack, limits=settings.limits.given())
    BACKENDS[settings.sandbox.runtime].require_playable(pack)
    models = _models(settings, pack)
    prompts = read_prompts(settings.prompts, pack)
    own_files = [*settings.own_files, *filter(None, [settings.helpers.prices])]
    own_files += [*settings.prompts.given(), *settings.sweep.hazard_files]
    agent = agents.chosen_agent(settings.agent, models.agent, pack, own_files)
    agents.check_listening(settings, agent.service)

    asked, drafts = settings.plan, []
    transcripts = None
    if fork:
        plan, agent = fork.plan(pack, settings), fork.agent(agent)
    elif script := settings.agent.script:
        if asked.trials != 1 or (models.users and not models.guided):
            raise agents.not_with_a_script()
        if holds_results(script):
            if models.users or asked.personas:
                raise InputError(
                    f"{script}: holds its users' words. Drop --user-model and --persona."
                )
            transcripts = transcripts_plan(pack, asked.selection, script, asked.seed)
            plan, agent = transcripts.plan, replace(agent, digest=transcripts.digest)
        else:
            plan = script_plan(pack, asked.selection, script, asked.seed)
    else:
        plan = task_plan(pack, asked.selection, asked.trials, asked.seed, with_drafts)
        if not with_drafts:
            drafts = drafts_in(pack, asked.selection, asked.seed)
    if not consent_later:
        require_consent(pack, _tasks(pack, plan), settings.sandbox)
    if agent.name == players.REFERENCE:
        require_references(pack, plan)
    if agent.program:
        programs.check_fit(agent.name, agent.program, settings, pack, _tasks(pack, plan))
    if not (fork and fork.successor == "recording"):  # A record holds its user's words.
        plan = assign_users(plan, pack, asked, list(models.simulators()), agent.name)
    plan = without_idle_users(plan)

    # The manifest describes the whole plan, so that it is the same for every shard.
    manifest = _manifest(settings, pack, plan, agent, models)
    manifest.fork = fork.origin.point if fork else None
    manifest.transcripts = transcripts.stamp if transcripts else None
    manifest.prompts = prompts_stamp(prompts, pack, _tasks(pack, plan))
    if manifest.prompts:
        manifest.prompts.beside_agent = names_beside(agent.name, settings.prompts.given())
    manifest.unchecked_tasks = unchecked_tasks(
        pack, _tasks(pack, plan), agent.name, skipped=settings.execution.skip_reference_check
    )
    resumed = _resumed(settings)
    if settings.audit:
        manifest.audit = audit_for_plan(settings.audit, manifest, pack, plan)
    elif resumed:
        manifest.audit = resumed.audit
    if settings.budget.max_cost is not None:
        prices = manifest.prices | (resumed.prices if resumed else {})
        require_prices(prices, models.by_role().values())
    if not settings.sweep.asked:  # A sweep is cut into shards once it has its variants.
        plan = shard_of(plan, manifest.shard)
    manifest.planned, manifest.drafts_left_out = len(plan), len(drafts)
    return Prepared(
        settings,
        pack,
        plan,
        manifest,
        models,
        agent.program,
        prompts,
        agent.service,
        agent.set_up,
        fork,
    )


def _models(settings: Settings, pack: Pack) -> Models:
    models, model = _named_models(settings), settings.model
    if settings.model_from_environment:
        model = agents.model_from_environment(settings.agent, model, pack)
    agents.require_named_model(model, has_helpers=bool(models.users or models.judge))
    if model.generate:
        # Imported here, since Inspect takes seconds to load.
        from orchestrator._inspect.models.generation import generate_config

        generate_config(model, 1)  # A suite must hear of a wrong key before its first run.
    return models.model_copy(update={"agent": model if model.name else None})


def _manifest(
    settings: Settings, pack: Pack, plan: list[Entry], agent: agents.Agent, models: Models
) -> Manifest:
    run_id, created = stamps.new_identity(pack)
    asked, reuse = settings.plan, settings.folders.reuse
    manifest = Manifest(
        run_id=run_id,
        created=created,
        pack=stamps.pack_stamp(pack),
        scorers={},
        image=None,
        base_image=_base_image(settings),
        runtime=settings.sandbox.runtime,
        oci_runtime=settings.sandbox.oci_runtime,
        allow_host=list(settings.sandbox.allow_host),
        allow_verifier_host=list(settings.sandbox.allow_verifier_host),
        agent=agent.name,
        agent_digest=agent.digest,
        agent_files=agent.files,
        agent_named=agent.named,
        models={role: stamps.model_stamp(model) for role, model in models.by_role().items()},
        prices=read_prices(settings.helpers.prices, models.by_role().values()),
        cache=settings.execution.cache,
        simulators={e.simulator: version_of(e.simulator) for e in plan if e.simulator},
        personas=list(asked.personas),
        limits=stamps.limits_stamp(pack, {entry.task_id for entry in plan}, asked.seed),
        seed=asked.seed,
        trials=max(entry.trial for entry in plan),
        selection=asked.selection,
        planned=len(plan),
        limit_flags=settings.limits.given(),
        shard=asked.shard_numbers(),
        planned_in_all_shards=len(plan),
        reused_from=RunFolder(reuse).manifest.run_id if reuse else None,
        versions=stamps.versions(),
    )
    if program := agent.program:
        manifest.agent_program = programs.stamp(program, settings, pack, _tasks(pack, plan))
        manifest.agent_versions = [program.package.version] if program.package else []
    return stamps.scored_by(manifest, pack, {entry.seed for entry in plan})


def _resumed(settings: Settings) -> Manifest | None:
    out = settings.folders.out
    if settings.folders.resume and out and (out / MANIFEST).exists():
        return RunFolder(out).manifest
    return None


def _base_image(settings: Settings) -> str | None:
    """A cluster's nodes each read their own environment."""
    if settings.sandbox.base_image or settings.placement.ray:
        return settings.sandbox.base_image or None
    return BACKENDS[settings.sandbox.runtime].default_base_image()


def _tasks(pack: Pack, plan: list[Entry]) -> list[Task]:
    distinct = dict.fromkeys((entry.seed, entry.task_id) for entry in plan)
    return [pack.tasks(seed)[task_id] for seed, task_id in distinct]
