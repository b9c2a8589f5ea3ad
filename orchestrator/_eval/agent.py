"""Works out who plays, from the agent and the model that the user named."""

import ast
import importlib.util
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import structlog

from orchestrator._agents.agent_file import file_and_name
from orchestrator._agents.functions.calling import is_inspects, require_playable
from orchestrator._agents.ready_made import ready_made
from orchestrator._agents.services.address import TOKEN_VARIABLE, ServiceAddress, names_service
from orchestrator._episode import players
from orchestrator._episode.program import Program, SetUp
from orchestrator._errors import InputError
from orchestrator._files import text_digest
from orchestrator._packs.pack import Pack
from orchestrator._settings import AgentChoice, Listening, ModelSettings, Settings, declarations

from . import programs
from .agent_files import agent_files, python_file
from .agent_settings import read_set_up, set_up_digests
from .function_identity import calling_script, function_digest, name_and_file

log = structlog.get_logger()


@dataclass(frozen=True)
class Agent:
    """Who plays a run, with all that the manifest records of it."""

    name: str
    program: Program | None
    digest: str | None
    files: dict[str, str] | None
    named: bool
    """False where the reference plays only because nothing else was asked for."""
    service: ServiceAddress | None = None
    set_up: SetUp = field(default_factory=dict)


def model_from_environment(choice: AgentChoice, model: ModelSettings, pack: Pack) -> ModelSettings:
    """A model with no name takes Inspect's, unless the agent uses none."""
    name = os.environ.get("INSPECT_EVAL_MODEL", "")
    if model.name or not name or choice.script or choice.function:
        return model
    if (agent := choice.name) and (
        players.named_player(agent, pack) or names_service(agent) or _is_undecorated(agent)
    ):
        return model
    return replace(model, name=name)


def _is_undecorated(agent: str) -> bool:
    """Such a function is no solver. Of any other, only the worker that imports it can tell."""
    if not (named := file_and_name(agent)):
        return False
    file, name = named
    try:
        statements = ast.parse(file.read_bytes()).body
    except (OSError, SyntaxError):
        return False
    functions = [s for s in statements if isinstance(s, ast.FunctionDef | ast.AsyncFunctionDef)]
    return any(one.name == name and not one.decorator_list for one in functions)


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
    if not choice.script and (named := programs.named_program(choice.name or "", pack)):
        return _program(named, choice.settings, model)
    if choice.settings:
        raise InputError(
            "--agent-settings is for a coding agent. Add --agent with one of "
            f"{', '.join(ready_made())}, or drop it."
        )
    if choice.function:
        return _function(choice, choice.function, model, pack, apart_from)
    name = _name(choice, model, pack)
    if names_service(name):
        return _service(name, model)
    players.named_player(name, pack)  # A pack's agent that cannot be imported is bad input.
    digest, files = None, None
    if choice.script:
        digest = _digest(choice.script)
    elif (file := python_file(name)) and file.is_file():
        digest, files = _digest(file), agent_files(file, pack, apart_from)
    return Agent(name, None, digest, files, bool(choice.name or choice.script or model))


def _program(
    named: programs.NamedProgram, settings: Path | None, model: ModelSettings | None
) -> Agent:
    name, program = named.name, named.program
    if not model:
        raise InputError(f"--agent {name} needs a model. Add --model, such as openai/gpt-5.")
    if settings and not program.settings:
        raise InputError(
            f"--agent-settings: {name} does not say where its program reads settings. "
            "Add a `settings` section to it."
        )
    set_up: SetUp = {}
    files = None
    if program.settings:
        set_up = read_set_up(settings, program.settings, name) if settings else {}
        files = set_up_digests(set_up)
    return Agent(name, program, _digest(named.file), files, named=True, set_up=set_up)


def _function(
    choice: AgentChoice,
    function: Callable[..., Any],
    model: ModelSettings | None,
    pack: Pack,
    apart_from: Collection[Path],
) -> Agent:
    if choice.script:
        raise not_with_a_script()
    require_playable(function, "agent")
    name, file = name_and_file(function)
    if is_inspects(function):
        raise InputError("agent: give an Inspect solver or agent by its file, as 'file.py@name'.")
    _refuse_model(model, "A function")
    files = agent_files(file, pack, [*apart_from, *calling_script()]) if file else None
    return Agent(name, None, function_digest(function, file), files, named=True)


def _service(url: str, model: ModelSettings | None) -> Agent:
    address = ServiceAddress.parsed(url)
    address.conceal_credentials()
    _refuse_model(model, "A service")
    if address.speaks_a2a and not importlib.util.find_spec("a2a"):
        raise InputError(
            "--agent a2a+… needs A2A's SDK. Install it: pip install 'orchestrate[a2a]'"
        )
    if not re.fullmatch("[!-~]*", os.environ.get(TOKEN_VARIABLE, "").strip()):
        raise InputError(f"{TOKEN_VARIABLE} must hold the token alone: ASCII, with no space.")
    return Agent(address.name, None, None, None, named=True, service=address)


def _refuse_model(model: ModelSettings | None, who: str) -> None:
    if model:
        raise InputError(
            f"{who} calls its own model, so its score would not be {model.name}'s. "
            "Drop one of --agent and --model."
        )


def check_listening(settings: Settings, service: ServiceAddress | None) -> None:
    listening, placement = settings.listening, settings.placement
    if not service:
        if listening != Listening():
            raise InputError("--listen and --advertise need a service. Add --agent URL.")
        return
    _, port = listening.address
    if port and (placement.ray or (placement.workers or 1) > 1):
        raise InputError(
            f"--listen {listening.listen}: each worker needs a port of its own. Drop the port, "
            "or run with one worker and no --ray."
        )
    if not service.is_loopback and listening == Listening():
        log.warning(
            f"The tools are served on loopback. Unless {service.host} is this machine, the service "
            "cannot call them, and will fail. Add --listen 0.0.0.0."
        )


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
        "Drop --agent, --model and --trials, and --user-model unless it is with --guided-user."
    )
