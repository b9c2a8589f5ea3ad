"""The table of all in which two runs can differ.

What it needs of a task is worked out from the run's copy of its pack, by today's code, so a run of
any release is held to the same rule, and only to what it recorded. docs/design/identity.md gives
the reasons.
"""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator._episode.players import REFERENCE
from orchestrator._packs import part_digests
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._settings.hosts import names_in

from .manifest import Manifest, PromptsStamp


class Part(enum.Enum):
    """What an aspect belongs to. The first five are those in which two episodes can differ."""

    PROBLEM = enum.auto()
    PROMPT = enum.auto()
    AGENT = enum.auto()
    CONDITIONS = enum.auto()
    SCORING = enum.auto()
    PLAN = enum.auto()
    """Which episodes a run holds."""
    MASKING = enum.auto()
    """What its folder hides. Inspect's logs cannot be masked anew."""
    SHARD = enum.auto()
    NOTE = enum.auto()
    """Worth naming beside a comparison."""


# Scoring is in none of these: the older side is scored again from its evidence.
TO_COMPARE = frozenset({Part.PROBLEM})
TO_REUSE = TO_COMPARE | {Part.PROMPT, Part.AGENT, Part.CONDITIONS}
TO_MERGE = TO_REUSE | {Part.PLAN, Part.MASKING}
TO_RESUME = TO_MERGE | {Part.SHARD}


@dataclass(frozen=True)
class _OfRun:
    """An aspect that the manifest records."""

    name: str
    part: Part
    value: Callable[[Manifest], Any]
    optional: bool = False
    """It counts only where both runs recorded it."""


@dataclass(frozen=True)
class _OfTask:
    """An aspect that the pack gives each task."""

    name: str
    part: Part
    value: Callable[[Pack, Task, str], Any]
    """Of the pack, the task and the agent's name."""


class _Shown(_OfTask):
    """One that the agent was shown, so that an episode says nothing of a task in which it differs."""


def _models(role: str) -> Callable[[Manifest], Any]:
    # Each machine may reach the same model at another address.
    return lambda manifest: {
        key: {"name": model.requested, **model.settings, "base_url": None}
        for key, model in manifest.models.items()
        if key.partition(":")[0] == role
    }


def _agent(manifest: Manifest) -> Any:
    # A file is the same agent wherever it lies.
    name = Path(manifest.agent).name if manifest.agent_digest else manifest.agent
    return {"name": name, "digest": manifest.agent_digest}


def _fork(manifest: Manifest) -> str:
    if not (point := manifest.fork):
        return "whole episodes"
    return f"from step {point.step} of record {point.digest[:12]} ({point.episode_id})"


def system_prompt_digest(manifest: Manifest) -> str | None:
    stamp = (manifest.prompts or PromptsStamp()).system_prompt
    return stamp.digest if stamp else None


def _tool_descriptions(manifest: Manifest) -> dict[str, str]:
    stamps = (manifest.prompts or PromptsStamp()).tool_descriptions
    return {name: stamp.digest for name, stamp in stamps.items()}


def _sweep_flags(manifest: Manifest) -> dict[str, Any] | None:
    if not (sweep := manifest.sweep):
        return None
    return {
        "--faults": sweep.faults,
        "--hazards": sweep.hazards,
        "--sample": sweep.sample,
        "--routes-from": sweep.routes_from,
        "hazards digest": sweep.hazards_digest,
    }


def _fields(*names: str) -> Callable[[Pack, Task, str], Any]:
    return lambda _, task, __: task.model_dump(include=set(names), exclude_defaults=True)


def _tools(pack: Pack, *_: object) -> Any:
    return {name: [tool.description, tool.parameters] for name, tool in pack.tools.items()}


STARTING_STATE, WORLD, REWARD_SCRIPT = "starting state", "world", "reward script"
INSTRUCTIONS, CRITERIA, PACKS_AGENT = "instructions", "criteria", "agent's code"
TOOLS = "tools' descriptions"
SYSTEM_PROMPT, TOOL_DESCRIPTIONS = "--system-prompt", "--tool-descriptions"
LOST_VALUES = "a scorer that needs a masked value"
UNTOLD_CRITERIA = "instructions and criteria together"
"""These two are found only in scoring again. A task with one is left out, as another problem would be."""
UNEXPLAINED = "task"
"""An episode's task is not the one that its pack gives today, and nothing says how it differs."""

# fmt: off
_TABLE: tuple[_OfRun | _OfTask, ...] = (
    _OfRun("pack name",     Part.PROBLEM, lambda m: m.pack.name),
    _OfRun("fork",          Part.PROBLEM, _fork),
    _OfRun("kind of run",   Part.PROBLEM, lambda m: "a sweep" if m.sweep else "no sweep"),
    _Shown(STARTING_STATE,  Part.PROBLEM, lambda pack, task, _: pack.first_hash(task)),
    _Shown("workspace",     Part.PROBLEM, lambda pack, task, _: part_digests.of_workspace(pack, task)),
    _Shown("goal",          Part.PROBLEM, lambda _, task, __: None if task.user else task.goal),
    _Shown("user",          Part.PROBLEM, _fields("user")),
    _Shown("now",           Part.PROBLEM, _fields("now")),
    _Shown("faults",        Part.PROBLEM, _fields("faults")),
    _OfTask(WORLD,          Part.PROBLEM, lambda pack, *_: pack.behaviour_digest),
    # It ran in the agent's container, so no evidence can answer another.
    _OfTask(REWARD_SCRIPT,  Part.PROBLEM, lambda pack, task, _: part_digests.of_reward(pack, task)),
    _OfTask(UNEXPLAINED,   Part.PROBLEM, lambda *_: None),

    _Shown(INSTRUCTIONS,    Part.PROMPT, lambda pack, task, _: pack.instructions(task)),
    _OfTask(TOOLS,          Part.PROMPT, _tools),
    _OfRun(SYSTEM_PROMPT,  Part.PROMPT, system_prompt_digest),
    _OfRun(TOOL_DESCRIPTIONS, Part.PROMPT, _tool_descriptions),

    _OfRun("agent",         Part.AGENT, _agent),
    _OfRun("agent files",   Part.AGENT, lambda m: m.agent_files, optional=True),
    _OfRun("agent version", Part.AGENT, lambda m: m.agent_versions or None, optional=True),
    _OfRun("models",        Part.AGENT, _models("agent")),
    _OfTask(PACKS_AGENT,    Part.AGENT, lambda pack, _, agent: pack.agent_digest(agent)),
    _OfTask("reference",    Part.AGENT, lambda pack, task, agent:
                                        agent == REFERENCE and _fields("reference")(pack, task, agent)),

    _OfRun("seed",          Part.CONDITIONS, lambda m: m.seed),
    _OfRun("limit flags",   Part.CONDITIONS, lambda m: m.limit_flags),
    _OfRun("runtime",       Part.CONDITIONS, lambda m: m.runtime),
    _OfRun("base image",    Part.CONDITIONS, lambda m: m.base_image, optional=True),
    _OfRun("--oci-runtime", Part.CONDITIONS, lambda m: m.oci_runtime),
    _OfRun("--allow-host",  Part.CONDITIONS, lambda m: names_in(m.allow_host)),
    _OfRun("--allow-verifier-host", Part.CONDITIONS, lambda m: names_in(m.allow_verifier_host)),
    _OfRun("models",        Part.CONDITIONS, _models("user")),
    _OfRun("personas",      Part.CONDITIONS, lambda m: m.personas),
    _OfTask("limits",       Part.CONDITIONS, _fields("limits")),
    _OfTask("sandbox",      Part.CONDITIONS, lambda pack, task, _: part_digests.of_sandbox(pack, task)),

    _OfRun("scorers",       Part.SCORING, lambda m: {n: s.version for n, s in m.scorers.items()}),
    _OfTask(CRITERIA,       Part.SCORING, lambda pack, task, _: part_digests.of_criteria(pack, task)),
    _OfRun("models",        Part.SCORING, _models("judge")),
    # Any of a pack's files may be its criteria, or be read by its scorers.
    _OfRun("pack",          Part.SCORING, lambda m: m.pack.model_dump(exclude={"name"})),

    _OfRun("trials",        Part.PLAN, lambda m: m.trials),
    _OfRun("selection",     Part.PLAN, lambda m: vars(m.selection)),
    _OfRun("sweep",         Part.PLAN, _sweep_flags, optional=True),
    _OfRun("variants digest", Part.PLAN, lambda m: (m.sweep and m.sweep.digest) or None, optional=True),
    _OfTask("sensitive",    Part.MASKING, lambda pack, *_: sorted(pack.file.sensitive)),
    _OfRun("shard",         Part.SHARD, lambda m: m.shard and "{}/{}".format(*m.shard)),

    _OfRun("prices",        Part.NOTE, lambda m: {name: price.model_dump(exclude={"source"})
                                                  for name, price in m.prices.items()}),
    _OfRun("simulators",    Part.NOTE, lambda m: m.simulators),
    _OfRun("limits",        Part.NOTE, lambda m: m.limits),
)
# fmt: on
OF_RUN = [aspect for aspect in _TABLE if isinstance(aspect, _OfRun)]
OF_TASK = {aspect.name: aspect for aspect in _TABLE if isinstance(aspect, _OfTask)}

OPTIONAL = tuple(aspect.value for aspect in OF_RUN if aspect.optional)
VOIDS_EVIDENCE = tuple(name for name, aspect in OF_TASK.items() if isinstance(aspect, _Shown))


def part_of(aspect: str) -> Part:
    # A later release may have recorded one that this does not know.
    return OF_TASK[aspect].part if aspect in OF_TASK else Part.PROBLEM
