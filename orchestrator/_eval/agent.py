"""Works out who plays, from the agent and the model that the user named."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator._episode import players
from orchestrator._episode.program import Program, names_program, read_program
from orchestrator._errors import InputError
from orchestrator._files import text_digest
from orchestrator._packs.pack import Pack
from orchestrator._settings import AgentChoice, ModelSettings, declarations

from .agent_files import agent_files, python_file


@dataclass(frozen=True)
class Agent:
    """Who plays a run, with all that the manifest records of it."""

    name: str
    program: Program | None
    digest: str | None
    files: dict[str, str] | None
    named: bool
    """False where the reference plays only because nothing else was asked for."""


def model_from_environment(choice: AgentChoice, model: ModelSettings, pack: Pack) -> ModelSettings:
    """A model with no name takes Inspect's, unless the agent uses none."""
    if model.name or choice.script or (choice.name and players.named_player(choice.name, pack)):
        return model
    return replace(model, name=os.environ.get("INSPECT_EVAL_MODEL", ""))


def require_named_model(model: ModelSettings, has_helpers: bool) -> None:
    """Its server may be meant for the user or the judge, but nothing else of it can be."""
    needing_one = ["args", *model.generation()]
    if not has_helpers:
        needing_one.append("base_url")
    for declared in declarations(ModelSettings).values():
        is_given = getattr(model, declared.field) != declared.default
        if not model.name and declared.field in needing_one and is_given:
            raise InputError(f"{declared.flags[0]} needs --model NAME.")


def chosen_agent(
    choice: AgentChoice, model: ModelSettings | None, pack: Pack, apart_from: Collection[Path]
) -> Agent:
    """`apart_from` are files of the command's that may lie beside the agent's."""
    name = _name(choice, model, pack)
    players.named_player(name, pack)  # A pack's agent that cannot be imported is bad input.
    program, digest, files = None, None, None
    if choice.script:
        digest = _digest(choice.script)
    elif names_program(name):
        program, digest = _program(name, model, pack), _digest(Path(name))
    elif (file := python_file(name)) and file.is_file():
        digest, files = _digest(file), agent_files(file, pack, apart_from)
    return Agent(name, program, digest, files, bool(choice.name or choice.script or model))


def _digest(file: Path) -> str | None:
    """None for a missing file, which its reader reports."""
    return text_digest(file.read_bytes()).hex() if file.is_file() else None


def _name(choice: AgentChoice, model: ModelSettings | None, pack: Pack) -> str:
    if choice.script:
        if choice.name not in (None, players.SCRIPT) or model:
            raise not_with_a_script()
        return players.SCRIPT
    if not choice.name:
        return players.MODEL if model else players.REFERENCE
    if choice.name == players.SCRIPT:
        raise InputError("--agent script needs its steps. Add --script FILE.")
    if choice.name == players.MODEL and not model:
        raise InputError("--agent model needs a model. Add --model, such as openai/gpt-5.")
    if model and players.named_player(choice.name, pack):
        raise InputError(
            f"--agent {choice.name} uses no model, so its score would not be {model.name}'s. "
            "Drop one of --agent and --model."
        )
    return choice.name


def not_with_a_script() -> InputError:
    return InputError(
        "--script plays fixed steps, one episode a line. "
        "Drop --agent, --model, --user-model and --trials."
    )


def _program(name: str, model: ModelSettings | None, pack: Pack) -> Program:
    program = read_program(Path(name))
    if not pack.file.shell:
        raise InputError(
            f"--agent {name} runs in the container, but the pack {pack.name} has no "
            "shell. Use a pack with a `shell` section, or another agent."
        )
    if not model:
        raise InputError(f"--agent {name} needs a model. Add --model, such as openai/gpt-5.")
    return program
