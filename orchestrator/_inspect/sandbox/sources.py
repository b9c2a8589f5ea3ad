"""The kinds of configuration that a task can give the sandbox."""

from pathlib import Path

from inspect_ai.util import ComposeConfig, is_dockerfile

from orchestrator._errors import InputError
from orchestrator._files import Document, read_document

from .compose import compose_recipe
from .config import SandboxConfig
from .recipe import Recipe


def recipe_of(config: object) -> Recipe:
    if config is None:
        return Recipe(SandboxConfig())
    if isinstance(config, SandboxConfig):
        return Recipe(config)
    if isinstance(config, ComposeConfig):
        value = config.model_dump(by_alias=True, exclude_none=True)
        return compose_recipe(Document(value, lambda _: "ComposeConfig"), Path.cwd())
    if isinstance(config, str) and config:
        path = Path(config)
        if path.suffix in (".yaml", ".yml"):
            return compose_recipe(read_document(path, decimal=str), path.parent)
        if is_dockerfile(config):
            return Recipe(SandboxConfig(dockerfile=config), inherits=["Entrypoint"])
        if not config.startswith(("/", ".")):
            return Recipe(SandboxConfig(image=config), inherits=["Entrypoint"])
    raise InputError(
        f"The orchestrate sandbox cannot use {config!r}. Give an image's name, a Dockerfile, "
        "a compose file, a ComposeConfig or a SandboxConfig."
    )
