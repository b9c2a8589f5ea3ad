"""Finds the agent program that `--agent` names, and checks that it can play the tasks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog
from pydantic import ValidationError

from orchestrator._agents.ready_made import ready_made
from orchestrator._agents.services.address import names_service
from orchestrator._episode.program import Program, names_program, read_program, served_tools
from orchestrator._errors import InputError, suggest
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.agent_package import AgentPackage
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.image_names import image_key
from orchestrator._settings import Settings

log = structlog.get_logger()

_TOKENS_A_CALL = 20_000
"""About what a coding agent's prompt and tools come to, early in a task."""


@dataclass(frozen=True)
class NamedProgram:
    """A program, under the name that a run records, with the file that describes it."""

    name: str
    file: Path
    program: Program


def named_program(agent: str, pack: Pack) -> NamedProgram | None:
    """For `FILE.yaml`, and for a ready-made agent's `NAME` or `NAME==VERSION`."""
    if agent in pack.file.agents or names_service(agent) or ".py@" in agent:
        return None
    if names_program(agent):
        return NamedProgram(agent, Path(agent), read_program(Path(agent)))
    name, has_version, version = (part.strip() for part in agent.partition("=="))
    files = ready_made()
    if name not in files:
        if has_version and not agent.endswith(".py"):
            raise InputError(
                f"--agent {agent}: only a ready-made agent takes a version. {suggest(name, files)}"
            )
        return None
    program = read_program(files[name])
    if has_version:
        program = _at_version(program, version, agent)
    return NamedProgram(name, files[name], program)


def _at_version(program: Program, version: str, agent: str) -> Program:
    pinned = program.package
    assert pinned
    try:
        package = AgentPackage(**{**dict(pinned), "version": version})
    except ValidationError:
        raise InputError(
            f"--agent {agent}: after == write one version of {pinned.name} on PyPI, "
            f"such as {pinned.version}."
        ) from None
    return program.model_copy(update={"package": package})


def check_fit(
    name: str, program: Program, settings: Settings, pack: Pack, tasks: list[Task]
) -> None:
    """Refuses what the program could only fail, and warns of what would hold it back."""
    runtime = settings.sandbox.runtime
    if not BACKENDS[runtime].isolates:
        raise InputError(
            f"--agent {name} runs in a container, and --runtime {runtime} has none. "
            "Use --runtime docker."
        )
    if not pack.file.shell and not program.mcp:
        raise InputError(
            f"--agent {name} runs in the container, but the pack {pack.name} has no shell. Use a "
            "pack with a `shell` section, or a program that takes the pack's tools (`mcp: true`)."
        )
    if not program.resume and (task := next((task for task in tasks if task.user), None)):
        raise InputError(
            f"--agent {name} is told one goal, but the task {task.id} is a conversation. Select "
            "tasks that have no `user`, or a program with a `resume` command, such as claude-code "
            "or codex."
        )
    if not program.mcp and (tools := served_tools(pack)):
        log.warning(
            f"{name} has no `mcp: true`, so it is not told of the pack's tools: {', '.join(tools)}."
        )
    tight = [t.limits for t in tasks if t.limits.tokens < t.limits.steps * _TOKENS_A_CALL]
    if program.package and tight:
        log.warning(
            f"A coding agent may send {_TOKENS_A_CALL:,} tokens with each call, so the limit of "
            f"{tight[0].tokens:,} could end an episode before its {tight[0].steps:,} steps do. "
            "--token-limit raises it."
        )


def stamp(program: Program, settings: Settings, pack: Pack, tasks: list[Task]) -> dict[str, Any]:
    """For the manifest's `agent_program`."""
    sandboxes = [program.added_to(pack.sandbox(task)) for task in tasks]
    recorded = program.model_dump(include={"command", "packages", "python_packages"})
    if program.package:
        recorded["package"] = program.package.model_dump(include={"name", "version"})
    if folder := settings.agent.settings:
        recorded["settings"] = folder.resolve().name
    return {**recorded, "images": sorted(set(map(image_key, sandboxes)))}
