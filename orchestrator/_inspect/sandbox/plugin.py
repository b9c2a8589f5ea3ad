"""`sandbox="orchestrate"`. Every Inspect process loads this, so the engine's code loads late."""

import contextlib
import logging
import shlex
from collections.abc import Iterator
from typing import Any

from inspect_ai.log import transcript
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

_NO_SETUID = (
    "Commands run as {user}, to whom sudo and other setuid programs give nothing in this sandbox. "
    'A task that needs them will fail every agent: run it with sandbox="docker".'
)

log = logging.getLogger(__name__)


@sandboxenv(name="orchestrate")
class OrchestrateSandbox(ShellEnvironment):
    """Gives each sample of any Inspect task a locked-down container of its own."""

    def __init__(self, container: str, shell: Shell, other_users: bool) -> None:
        super().__init__(lambda: shell, other_users)
        self._container, self._login = container, shell.login
        self._warns_of_setuid = False

    @classmethod
    def config_files(cls) -> list[str]:
        stems = ("compose", "docker-compose")
        return [*(f"{stem}.{end}" for stem in stems for end in ("yaml", "yml")), "Dockerfile"]

    @classmethod
    def is_docker_compatible(cls) -> bool:
        """Or `--sandbox orchestrate` would drop the compose file that a task or sample names."""
        return True

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        from .config import SandboxConfig

        return SandboxConfig.model_validate(config)

    @classmethod
    async def task_init(cls, task_name: str, config: Config) -> None:
        from orchestrator._compose import NotKnownYet

        from .containers import containers
        from .sources import recipe_of

        with contextlib.suppress(NotKnownYet):
            await containers.prepare(recipe_of(config))

    @classmethod
    async def sample_init(
        cls, task_name: str, config: Config, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        from .containers import containers
        from .sources import recipe_of

        recipe = recipe_of(config, metadata)
        prepared = await containers.prepare(recipe)
        if recipe.notes:
            # Whoever reads the log has not seen the warnings.
            transcript().info("\n\n".join(recipe.notes), source="orchestrate")
        container = await containers.launch(prepared)
        sandbox = prepared.spec.sandbox
        # Inspect takes the first as the default.
        default = cls(container.name, container.shell, sandbox.profile == "loose")
        default._warns_of_setuid = recipe.process is not None
        found: dict[str, SandboxEnvironment] = {prepared.name: default}
        if services := container.services:
            for name, service in sandbox.services.items():
                if not service.once:
                    found[name] = cls(services.containers[name], services.shells[name], True)
        return found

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

        print(f"Removed {clean(id)} containers, volumes and networks.")

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        from .images import uses_oci

        if uses_oci():
            raise NotImplementedError("No terminal can be opened in a container without Docker.")
        with self._shell_for(user):
            options = ["--user", user or self._login.user, "--workdir", self._login.cwd]
        command = shlex.join(["docker", "exec", "-it", *options, self._container, "sh"])
        return SandboxConnection(type="orchestrate", command=command, container=self._container)

    @contextlib.contextmanager
    def _shell_for(self, user: str | None) -> Iterator[Shell]:
        """No file says that an eval needs sudo, and most name their user only in each call."""
        from .containers import containers

        name = (user or self._login.user).partition(":")[0]
        if self._warns_of_setuid and name not in ("0", "root"):
            self._warns_of_setuid = False
            note = _NO_SETUID.format(user=name)
            containers.warn([note])
            transcript().info(note, source="orchestrate")
        with super()._shell_for(user) as shell:
            yield shell
