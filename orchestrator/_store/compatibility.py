"""Whether two runs' tasks, agents and conditions are the same. Nothing else decides that."""

import collections
import functools
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from orchestrate_scorers.judges import bad_step
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result
from orchestrator._packs.pack import Pack
from orchestrator._world import hashing

from .aspects import (
    OF_RUN,
    OF_TASK,
    STARTING_STATE,
    SYSTEM_PROMPT,
    TO_REUSE,
    TOOL_DESCRIPTIONS,
    UNEXPLAINED,
    Part,
    part_of,
    system_prompt_digest,
)
from .manifest import Manifest
from .reader import RunFolder

_HOW_TO_IGNORE = ". If it is no part of the agent, name it in a .gitignore"

Fingerprints = dict[str, str]
"""A digest for each aspect of a task."""

TaskDifferences = dict[str, set[str]]
"""For each task that two runs share, the aspects in which it differs."""


@dataclass
class _Record:
    """What a run recorded of one task."""

    digests: dict[int, set[str]] = field(default_factory=dict)
    """By seed. Empty where no episode has a score."""
    played_as: list[Fingerprints] = field(default_factory=list)
    """Each distinct `played_as` of those that have one."""
    lacks_verdicts: bool = False
    """A score of one of them waits for a judge."""


class Identity:
    """A run, stored or about to start, as far as it can be held against another."""

    def __init__(
        self,
        manifest: Manifest,
        load_pack: Callable[[], Pack],
        plan: Callable[[], Iterable[Entry]],
        results: Callable[[], Iterable[Result]] = tuple,
    ) -> None:
        self.manifest = manifest
        self._load_pack, self._plan, self._results = load_pack, plan, results
        self._fingerprints: dict[tuple[str, int], Fingerprints] = {}
        self._task_digests: dict[tuple[str, int], str | None] = {}

    @classmethod
    def of_stored(cls, run: RunFolder) -> Self:
        return cls(run.manifest, run.pack, run.entries, run.results)

    @classmethod
    def of_planned(cls, manifest: Manifest, pack: Pack, plan: list[Entry]) -> Self:
        """It is taken to play each task as its pack gives it."""
        identity = cls(manifest, lambda: pack, lambda: plan)
        for task_id, record in identity.tasks.items():
            for seed, found in record.digests.items():
                found.add(str(identity.task_digest(task_id, seed)))
        return identity

    @functools.cached_property
    def pack(self) -> Pack:
        """Loading a stored run's runs its code, so this waits until it is needed."""
        return self._load_pack()

    @functools.cached_property
    def tasks(self) -> dict[str, _Record]:
        tasks = collections.defaultdict[str, _Record](_Record)
        for entry in self._plan():
            tasks[entry.task_id].digests.setdefault(entry.seed, set())
        for result in self._results():
            if result.status == "scored":
                record = tasks[result.task_id]
                record.digests.setdefault(result.seed, set()).add(result.task_digest)
                record.lacks_verdicts |= bool(set(result.not_judged) - {bad_step.NAME})
                if result.played_as not in record.played_as:
                    record.played_as.append(result.played_as)
        return dict(tasks)

    def fingerprints(self, task_id: str, seed: int) -> Fingerprints:
        """Of the task as this run's pack gives it. None at all, if it gives no such task."""
        if (task_id, seed) not in self._fingerprints:
            task, agent = self.pack.tasks(seed).get(task_id), self.manifest.agent
            self._fingerprints[task_id, seed] = {
                name: hashing.digest(aspect.value(self.pack, task, agent))
                for name, aspect in OF_TASK.items()
                if task
            }
        return self._fingerprints[task_id, seed]

    def task_digest(self, task_id: str, seed: int) -> str | None:
        if (task_id, seed) not in self._task_digests:
            task = self.pack.tasks(seed).get(task_id)
            self._task_digests[task_id, seed] = self.pack.task_digest(task) if task else None
        return self._task_digests[task_id, seed]


def run_differences(one: Manifest, other: Manifest, parts: Collection[Part]) -> list[str]:
    """Each as `what: this, against that`."""
    # As stored, where a tuple has become a list.
    one, other = (Manifest.model_validate_json(m.model_dump_json()) for m in (one, other))
    _drop_prompt_files(one, other)
    found = []
    for aspect in OF_RUN:
        values = aspect.value(one), aspect.value(other)
        if aspect.part in parts and not (aspect.optional and None in values):
            found += _between(aspect.name, *values)
    return found


def task_differences(old: Identity, new: Identity) -> TaskDifferences:
    """Loads both packs, unless they are one."""
    if old.manifest.pack.digest == new.manifest.pack.digest:
        return recorded_task_differences(old, new)
    found: TaskDifferences = {}
    for task_id in old.tasks.keys() & new.tasks.keys():
        ones, others = old.tasks[task_id], new.tasks[task_id]
        found[task_id] = set()
        # Both packs are asked at one seed, since a seed is a condition and not another problem.
        for seed in ones.digests.keys() | others.digests.keys():
            found[task_id] |= _differing(
                [old.fingerprints(task_id, seed) | played for played in ones.played_as or [{}]],
                [new.fingerprints(task_id, seed) | played for played in others.played_as or [{}]],
            )
        as_recorded = _is_as_recorded(old, task_id) and _is_as_recorded(new, task_id)
        if not as_recorded and ones.digests != others.digests:
            found[task_id].add(UNEXPLAINED)
        if old.manifest.agent != new.manifest.agent:  # That is named already.
            found[task_id] -= {name for name in OF_TASK if part_of(name) is Part.AGENT}
    return found


def recorded_task_differences(old: Identity, new: Identity) -> TaskDifferences:
    """From the results alone, in which other criteria look like another problem."""
    one_pack = old.manifest.pack.digest == new.manifest.pack.digest
    reseeded = old.manifest.seed != new.manifest.seed
    found = {}
    for task_id in old.tasks.keys() & new.tasks.keys():
        ones, others = old.tasks[task_id], new.tasks[task_id]
        found[task_id] = _differing(ones.played_as or [{}], others.played_as or [{}])
        if one_pack:
            seeds = set() if reseeded else ones.digests.keys() & others.digests.keys()
            pairs = [(ones.digests[seed], others.digests[seed]) for seed in seeds]
        else:
            pairs = [(set().union(*ones.digests.values()), set().union(*others.digests.values()))]
        if any(one and other and one != other for one, other in pairs):
            found[task_id].add(UNEXPLAINED)
    return found


def shard_differences(
    shard: Identity, whole: Identity, shards: Iterable[Identity]
) -> TaskDifferences:
    """Shards that `rescore --pack` took from one other world still belong together."""
    departures = []
    for one in shards:
        played = [each for record in one.tasks.values() for each in record.played_as]
        departures.append({item for each in played for item in each.items()})
    shared = {aspect for aspect, _ in set.intersection(*departures)}
    return {name: found - shared for name, found in task_differences(shard, whole).items()}


def unchanged_tasks(differences: TaskDifferences, parts: Collection[Part]) -> set[str]:
    return {
        task_id
        for task_id, aspects in differences.items()
        if not any(part_of(aspect) in parts for aspect in aspects)
    }


def described(differences: TaskDifferences, parts: Collection[Part]) -> list[str]:
    """A line for each aspect of these parts, with some of the tasks in which it differs."""
    tasks = collections.defaultdict(list)
    for task_id, aspects in sorted(differences.items()):
        for aspect in sorted(aspects):
            if part_of(aspect) in parts:
                tasks[aspect].append(task_id)
    lines = []
    for aspect, names in tasks.items():
        more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        lines.append(f"{aspect}: changed for {', '.join(names[:3])}{more}")
    return lines


def played_as(result: Result, old: Identity, new: Identity) -> Fingerprints:
    """The aspects in which an episode of one run was played otherwise than another's pack says."""
    place = result.task_id, result.seed
    played = old.fingerprints(*place) | {STARTING_STATE: hashing.digest(result.initial_state_hash)}
    if result.task_digest not in (old.task_digest(*place), new.task_digest(*place)):
        played[UNEXPLAINED] = result.task_digest
    given = new.fingerprints(*place)
    played |= result.played_as
    of_play = {name: digest for name, digest in played.items() if part_of(name) in TO_REUSE}
    return {name: digest for name, digest in of_play.items() if given.get(name) != digest}


def same_system_prompt(old: Manifest, new: Manifest) -> bool:
    """As far as `--system-prompt` goes."""
    return system_prompt_digest(old) == system_prompt_digest(new)


def setup_differences(old: Manifest, new: Manifest) -> list[str]:
    """All that the manifests tell apart, which could explain a change as well as the agent."""
    found = [line.removesuffix(_HOW_TO_IGNORE) for line in run_differences(old, new, set(Part))]
    for role, model in old.models.items():
        now = new.models[role].resolved if role in new.models else []
        if model.resolved and now and model.resolved != now:
            found.append(
                f"models {role} resolved: {', '.join(model.resolved)}, against {', '.join(now)}"
            )
    return found + [
        f"versions {name}: {version}, against {new.versions[name]}"
        for name, version in old.versions.items()
        if new.versions.get(name, version) != version
    ]


def _drop_prompt_files(*manifests: Manifest) -> None:
    """A file that one run took its prompt from is no part of the other's agent either."""
    names = [name for one in manifests if one.prompts for name in one.prompts.beside_agent]
    for manifest in manifests:
        for name in names:
            (manifest.agent_files or {}).pop(name, None)


def _is_as_recorded(run: Identity, task_id: str) -> bool:
    """A generator that reads a file outside its pack may give another task today."""
    return all(
        recorded <= {run.task_digest(task_id, seed)}
        for seed, recorded in run.tasks[task_id].digests.items()
    )


def _differing(ones: list[Fingerprints], others: list[Fingerprints]) -> set[str]:
    return {
        name
        for one in ones
        for other in others
        for name in {*one, *other}
        if one.get(name) != other.get(name)
    }


def _between(name: str, old: Any, new: Any) -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            difference
            for key in {**old, **new}
            for difference in _between(f"{name} {key}", old.get(key), new.get(key))
        ]
    if old == new:
        return []
    if name.startswith("agent files"):
        return [f"{name}: changed{_HOW_TO_IGNORE}"]
    if name.startswith((SYSTEM_PROMPT, TOOL_DESCRIPTIONS)):
        if old and new:
            return [f"{name}: its text changed"]
        return [f"{name}: given, against not given" if old else f"{name}: not given, against given"]
    most = 12 if name.endswith("digest") else 100
    return [f"{name}: {str(old)[:most]}, against {str(new)[:most]}"]
