"""`sandbox="orchestrate"`. Every Inspect process loads this, so the engine's code loads late."""

import logging
import shlex
from typing import Any

from inspect_ai.util import (
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    sandboxenv,
)
from pydantic import BaseModel

from orchestrator._sandbox.shell import Shell

from .environment import ShellEnvironment

Config = SandboxEnvironmentConfigType | None

log = logging.getLogger(__name__)


@sandboxenv(name="orchestrate")
class OrchestrateSandbox(ShellEnvironment):
    """Gives each sample of any Inspect task a locked-down container of its own."""

    def __init__(self, container: str, shell: Shell, other_users: bool) -> None:
        super().__init__(lambda: shell, other_users)
        self._container, self._login = container, shell.login

    @classmethod
    def config_files(cls) -> list[str]:
        stems = ("compose", "docker-compose")
        return [*(f"{stem}.{end}" for stem in stems for end in ("yaml", "yml")), "Dockerfile"]

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        from .config import SandboxConfig

        return SandboxConfig.model_validate(config)

    @classmethod
    async def task_init(cls, task_name: str, config: Config) -> None:
        from .containers import containers

        await containers.prepare(config)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: Config, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        from .containers import containers

        spec = await containers.prepare(config)
        container = await containers.launch(spec)
        loose = spec.sandbox.profile == "loose"
        return {"default": cls(container.name, container.shell, loose)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: Config,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        from .containers import containers

        for environment in environments.values():
            await containers.end(environment.as_type(OrchestrateSandbox)._container)

    @classmethod
    async def task_cleanup(cls, task_name: str, config: Config, cleanup: bool) -> None:
        """Inspect calls this only when every task of the run is over."""
        from .containers import containers

        if not cleanup:
            log.warning("--no-sandbox-cleanup is not supported: containers end with their eval.")
        await containers.close()

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        from .containers import clean

        print(f"Removed {clean(id)} containers and volumes.")

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        with self._shell_for(user):
            options = ["--user", user or self._login.user, "--workdir", self._login.cwd]
        command = shlex.join(["docker", "exec", "-it", *options, self._container, "sh"])
        return SandboxConnection(type="orchestrate", command=command, container=self._container)
