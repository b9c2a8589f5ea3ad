"""Reads τ²-bench's results: one JSON file, or results.json beside a folder of simulations.

Every version and fork adds keys of its own, so only those that are used here are checked.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, model_validator

from orchestrator._episode.plain_values import plain_text
from orchestrator._errors import InputError
from orchestrator._files import Document, NullIsAbsent, read_record, read_text, text_digest
from orchestrator._wording import counted

_MOST_BYTES = 2**30
_OWN_KEY = re.compile(r'(?<!\\)"(?:simulations|simulation_index|agent_info)"\s*:')
_BULK = ("raw_data", "audio_content")


def _as_text(value: Any) -> Any:
    return plain_text(str(value)) if type(value) in (str, int) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Label = Annotated[Text, AfterValidator(lambda text: " ".join(text.split())[:200])]


class Call(NullIsAbsent):
    """A tool call, or a task's gold action."""

    name: Text
    arguments: Any = {}


class Message(NullIsAbsent):
    """A tool's reply is read as one too, and is not used."""

    role: Literal["system", "assistant", "user", "tool"]
    content: Text = ""
    tool_calls: list[Call] = []


class _DatabaseCheck(NullIsAbsent):
    db_match: bool | None = None


class _Reward(NullIsAbsent):
    reward: float | None = None
    db_check: _DatabaseCheck = _DatabaseCheck()


class Simulation(NullIsAbsent):
    """One trial of one task."""

    id: Label = ""
    task_id: Text
    trial: int = 0
    termination_reason: Label
    messages: list[Message] = []
    reward_info: _Reward = _Reward()

    @model_validator(mode="before")
    @classmethod
    def _is_text(cls, value: Any) -> Any:
        if isinstance(value, dict) and (value.get("ticks") or value.get("mode") == "full_duplex"):
            raise ValueError("is a voice call, which has no turns to play. Give a text run.")
        return value


class Criteria(NullIsAbsent):
    """What τ² scored a task by."""

    actions: list[Call] = []
    env_assertions: list[dict[str, Any]] = []
    communicate_info: list[Text] = []
    nl_assertions: list[Text] = []
    reward_basis: list[str] = ["DB", "COMMUNICATE"]


class Scenario(NullIsAbsent):
    """What the simulated user was told."""

    persona: Text = ""
    instructions: Text | dict[str, Text | None] = ""


class _InitialState(NullIsAbsent):
    message_history: list[Any] = []


class SourceTask(NullIsAbsent):
    """A task as it was when the file was made."""

    id: Text
    user_scenario: Scenario = Scenario()
    initial_state: _InitialState = _InitialState()
    evaluation_criteria: Criteria = Criteria()


class _Player(NullIsAbsent):
    implementation: Label = ""
    llm: Label = ""


class _Environment(NullIsAbsent):
    domain_name: Label = ""


class _Info(NullIsAbsent):
    agent_info: _Player = _Player()
    user_info: _Player = _Player()
    environment_info: _Environment = _Environment()
    max_steps: int | None = None
    max_errors: int | None = None


class _Listed(NullIsAbsent):
    id: Text


class Results(NullIsAbsent):
    """A whole run."""

    info: _Info
    tasks: list[SourceTask] = []
    simulations: list[Simulation] = []
    simulation_index: list[_Listed] = []


_RESULTS, _SIMULATION = TypeAdapter(Results), TypeAdapter(Simulation)


@dataclass(frozen=True)
class ResultFile:
    """Results, where they came from, and a digest of all that was read."""

    path: Path
    results: Results
    digest: str


def holds_results(script: Path) -> bool:
    """As against a script's lines. A broken file counts, so that its error fits its kind."""
    if not script.is_file():
        return script.is_dir()
    text = read_text(script, _MOST_BYTES).lstrip()
    if not (text.startswith("{") and _OWN_KEY.search(text)):
        return False
    # A line of a script may have any key among its notes.
    first_line = text.partition("\n")[0]
    try:
        return '"steps"' not in first_line or "steps" not in json.loads(first_line)
    except (ValueError, RecursionError):
        return True


def read_results(script: Path) -> ResultFile:
    path = script / "results.json" if script.is_dir() else script
    if not path.is_file():
        raise InputError(
            f"{script}: is a folder with no results.json. Give a script, or τ²-bench's results."
        )
    digest = hashlib.sha256()

    def read(file: Path) -> Document:
        text = read_text(file, _MOST_BYTES)
        digest.update(text_digest(text.encode()))
        return read_record(str(file), text, without=_BULK)

    results = read(path).read_as(_RESULTS)
    if not results.simulations:
        folder = path.with_name("simulations")
        apart = [read(file).read_as(_SIMULATION) for file in sorted(folder.glob("*.json"))]
        listed = {one.id for one in results.simulation_index}
        if missing := sorted(listed - {one.id for one in apart}):
            raise InputError(
                f"{path}: lists {counted(len(missing), 'simulation')} that {folder} lacks, such as "
                f"{missing[0][:80]}. Copy that folder whole."
            )
        results = results.model_copy(update={"simulations": apart})
    if not results.simulations:
        raise InputError(f"{path}: holds no simulations. Give the results of a run that has some.")
    return ResultFile(path, results, digest.hexdigest())
