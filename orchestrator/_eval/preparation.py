"""Everything that is checked and decided before the first container starts."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator._episode import players
from orchestrator._episode.job import Entry, Job
from orchestrator._episode.program import Program
from orchestrator._errors import InputError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.image_names import image_key
from orchestrator._simulator.versions import version_of
from orchestrator._store import manifest as stamps
from orchestrator._store.compatibility import Identity
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import RunFolder

from .agent_files import agent_files
from .plan import drafts_in, script_plan, task_plan
from .prices import read_prices
from .rescorer import AtHand
from .settings import Settings
from .user_assignment import assign_users


@dataclass(frozen=True)
class Prepared:
    settings: Settings
    pack: Pack
    plan: list[Entry]
    manifest: Manifest
    program: Program | None = None

    @functools.cached_property
    def identity(self) -> Identity:
        return Identity.of_planned(self.manifest, self.pack, self.plan)

    @property
    def at_hand(self) -> AtHand:
        return self.settings.at_hand

    def sandboxes(self) -> list[Sandbox]:
        """The pack's own, then the agent program's."""
        tasks = {(entry.seed, entry.task_id): None for entry in self.plan}
        own = [s for seed, name in tasks for s in self.pack.sandboxes(self.pack.tasks(seed)[name])]
        if not self.program:
            return own
        return own + [self.program.added_to(one) for one in _sandboxes(self.pack, self.plan)]

    def job(self, folder: Path, episodes: int = 0) -> Job:
        # With no model to wait on, or few slots, a spare container would gain nothing.
        waits = self.settings.model and self.settings.parallel >= 8
        alike = waits and all(one == self.pack.file.sandbox for one in self.sandboxes())
        return Job(
            run_id=self.manifest.run_id,
            pack_folder=str((folder / "pack").resolve()),
            log_folder=str((folder / "logs").resolve()),
            runtime=self.manifest.runtime,
            base_image=self.manifest.base_image,
            images=self.manifest.images,
            agent=self.manifest.agent,
            foreign_agent=players.is_foreign(self.manifest.agent, self.pack),
            program=self.program,
            model=self.settings.model,
            user_models=list(self.settings.user_models),
            limits=self.settings.limits,
            parallel=self.settings.parallel,
            attempts=self.settings.attempts,
            judge_model=self.settings.judge_model,
            prices=self.manifest.prices,
            cache=self.settings.cache,
            expected=episodes if alike and not self.program else 0,
        )


def prepare(settings: Settings, *, with_drafts: bool = False) -> Prepared:
    if settings.resume and not settings.out:
        raise InputError(
            "--resume needs the run's folder. Repeat the run's command with --out RUN."
        )
    pack = Pack(settings.pack, limits=settings.limits)
    BACKENDS[settings.runtime].require_playable(pack)
    settings = settings.with_model_settled(pack)
    agent = settings.agent_name(pack)
    players.named_player(agent, pack)  # A pack's agent that cannot be imported is bad input.
    program = settings.agent_program(pack)
    if settings.script:
        plan = script_plan(pack, settings.selection, settings.script, settings.seed)
    else:
        plan = task_plan(pack, settings.selection, settings.trials, settings.seed, with_drafts)
    if program:
        _refuse_conversations(pack, plan, agent)
    plan = assign_users(plan, pack, settings, agent)
    # The manifest describes the whole plan, so that it is the same for every shard.
    own = plan[settings.shard[0] - 1 :: settings.shard[1]] if settings.shard else plan
    plays_drafts = settings.script or with_drafts
    drafts = [] if plays_drafts else drafts_in(pack, settings.selection, settings.seed)
    run_id, created = stamps.new_identity(pack)
    manifest = Manifest(
        run_id=run_id,
        created=created,
        pack=stamps.pack_stamp(pack),
        scorers={},
        image=None,
        base_image=_named_base(settings),
        runtime=settings.runtime,
        agent=agent,
        agent_digest=settings.agent_digest(),
        agent_files=agent_files(file, pack) if (file := settings.agent_file()) else None,
        agent_program=_program_stamp(program, _sandboxes(pack, plan)) if program else None,
        agent_named=bool(settings.agent or settings.model or settings.script),
        models={
            **({"agent": stamps.model_stamp(settings.model)} if settings.model else {}),
            **{f"user:{model.name}": stamps.model_stamp(model) for model in settings.user_models},
            **({"judge": stamps.model_stamp(judge)} if (judge := settings.judge_model) else {}),
        },
        prices=read_prices(settings.prices, [settings.model, *settings.user_models, judge]),
        cache=settings.cache,
        simulators={e.simulator: version_of(e.simulator) for e in plan if e.simulator},
        personas=list(settings.personas),
        limits=stamps.limits_stamp(pack, {entry.task_id for entry in plan}, settings.seed),
        seed=settings.seed,
        trials=max(entry.trial for entry in plan),
        selection=settings.selection,
        drafts_left_out=len(drafts),
        planned=len(own),
        limit_flags=settings.limits,
        shard=settings.shard,
        planned_in_all_shards=len(plan),
        reused_from=RunFolder(settings.reuse).manifest.run_id if settings.reuse else None,
        versions=stamps.versions(),
    )
    manifest = stamps.scored_by(manifest, pack, {entry.seed for entry in plan})
    return Prepared(settings, pack, own, manifest, program)


def _named_base(settings: Settings) -> str | None:
    """A cluster's nodes each read their own environment."""
    if settings.base_image or settings.ray:
        return settings.base_image
    return BACKENDS[settings.runtime].default_base_image()


def _sandboxes(pack: Pack, plan: list[Entry]) -> list[Sandbox]:
    tasks = {(entry.seed, entry.task_id): None for entry in plan}
    return [pack.sandbox(pack.tasks(seed)[task_id]) for seed, task_id in tasks]


def _refuse_conversations(pack: Pack, plan: list[Entry], agent: str) -> None:
    for entry in plan:
        if pack.tasks(entry.seed)[entry.task_id].user:
            raise InputError(
                f"--agent {agent} is told one goal, but the task {entry.task_id} is a "
                "conversation. Select tasks that have no `user`."
            )


def _program_stamp(program: Program, sandboxes: list[Sandbox]) -> dict[str, Any]:
    return {
        **program.model_dump(include={"command", "packages", "python_packages"}),
        "images": sorted({image_key(program.added_to(sandbox)) for sandbox in sandboxes}),
    }
