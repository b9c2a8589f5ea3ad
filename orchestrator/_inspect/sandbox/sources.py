"""The kinds of configuration that a task can give the sandbox."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inspect_ai.util import ComposeConfig, is_dockerfile

from orchestrator._compose import MainProcess
from orchestrator._errors import InputError
from orchestrator._files import Document, read_document

from .compose import compose_recipe
from .config import SandboxConfig
from .recipe import Recipe

# As in the compose file that Inspect writes for a Dockerfile.
_KEPT_ALIVE = MainProcess(command=["tail", "-f", "/dev/null"])


def recipe_of(config: object, metadata: Mapping[str, Any] | None = None) -> Recipe:
    if config is None:
        return Recipe(SandboxConfig())
    if isinstance(config, SandboxConfig):
        if "default" in config.services:
            raise InputError(
                "SandboxConfig: default names the agent's sandbox. Rename that service."
            )
        return Recipe(config)
    if isinstance(config, ComposeConfig):
        value = config.model_dump(by_alias=True, exclude_none=True)
        return compose_recipe(Document(value, lambda _: "ComposeConfig"), Path.cwd(), metadata)
    if isinstance(config, str) and config:
        path = Path(config)
        if path.suffix in (".yaml", ".yml"):
            return compose_recipe(read_document(path, decimal=str), path.parent, metadata)
        if is_dockerfile(config):
            return Recipe(SandboxConfig(dockerfile=config), _KEPT_ALIVE)
        if not config.startswith(("/", ".")):
            return Recipe(SandboxConfig(image=config), _KEPT_ALIVE)
    raise InputError(
        f"The orchestrate sandbox cannot use {config!r}. Give an image's name, a Dockerfile, "
        "a compose file, a ComposeConfig or a SandboxConfig."
    )
