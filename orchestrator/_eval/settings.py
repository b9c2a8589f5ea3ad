"""What the user asked `eval` for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from orchestrator._episode import players
from orchestrator._episode.job import ModelSettings
from orchestrator._episode.program import Program, names_program, read_program
from orchestrator._errors import InputError
from orchestrator._files import text_digest
from orchestrator._packs.format.user import Persona
from orchestrator._packs.pack import Pack

from .plan import Selection
from .rescorer import AtHand


@dataclass(frozen=True, kw_only=True)
class Settings:
    pack: str
    out: Path | None = None
    agent: str | None = None
    model: ModelSettings | None = None
    user_models: Sequence[ModelSettings] = ()
    judge_model: ModelSettings | None = None
    prices: Path | None = None
    cache: bool = False
    personas: Sequence[Persona] = ()
    script: Path | None = None
    selection: Selection = field(default_factory=Selection)
    trials: int = 1
    seed: int = 0
    limits: dict[str, Any] = field(default_factory=dict)
    parallel: int = 8
    attempts: int = 3
    runtime: Literal["docker", "process"] = "docker"
    base_image: str | None = None
    resume: bool = False
    reuse: Path | None = None
    shard: tuple[int, int] | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    workers: int | None = None
    ray: str | None = None

    @property
    def at_hand(self) -> AtHand:
        # On a cluster the nodes have the engines, and this machine may have none.
        return AtHand(self.judge_model, not self.ray, self.parallel)

    def with_model_settled(self, pack: Pack) -> "Settings":
        """A model with no name takes Inspect's from the environment, or is no model at all."""
        if self.model is None or self.model.name:
            return self
        modelless = self.script or (self.agent and players.named_player(self.agent, pack))
        if not modelless and (name := os.environ.get("INSPECT_EVAL_MODEL")):
            return replace(self, model=self.model.model_copy(update={"name": name}))
        if (
            (self.model.base_url and not self.user_models and not self.judge_model)
            or self.model.args
            or self.model.temperature is not None
        ):
            raise InputError("--model-base-url, --model-arg and --temperature need --model NAME.")
        return replace(self, model=None)

    def agent_name(self, pack: Pack) -> str:
        if self.script:
            if (
                self.agent not in (None, players.SCRIPT)
                or self.model
                or self.trials != 1
                or self.user_models
            ):
                raise InputError(
                    "--script plays fixed steps, one episode a line. "
                    "Drop --agent, --model, --user-model and --trials."
                )
            return players.SCRIPT
        name = self.agent or (players.MODEL if self.model else players.REFERENCE)
        if name == players.SCRIPT:
            raise InputError("--agent script needs its steps. Add --script FILE.")
        if name == players.MODEL and not self.model:
            raise InputError("--agent model needs a model. Add --model, such as openai/gpt-5.")
        if self.model and players.named_player(name, pack):
            raise InputError(
                f"--agent {name} uses no model, so its score would not be {self.model.name}'s. "
                "Drop one of --agent and --model."
            )
        return name

    def agent_program(self, pack: Pack) -> Program | None:
        if not self.agent or not names_program(self.agent):
            return None
        program = read_program(Path(self.agent))
        if not pack.file.shell:
            raise InputError(
                f"--agent {self.agent} runs in the container, but the pack {pack.name} has no "
                "shell. Use a pack with a `shell` section, or another agent."
            )
        if not self.model:
            raise InputError(
                f"--agent {self.agent} needs a model. Add --model, such as openai/gpt-5."
            )
        return program

    def agent_file(self) -> Path | None:
        """The Python file that holds an agent of the user's."""
        name = self.agent or ""
        file = Path(name.rpartition("@")[0] if ".py@" in name else name)
        return file if file.suffix == ".py" and file.is_file() else None

    def agent_digest(self) -> str | None:
        file = self.script or self.agent_file()
        if self.agent and names_program(self.agent):
            file = Path(self.agent)
        return text_digest(file.read_bytes()).hex() if file and file.is_file() else None
