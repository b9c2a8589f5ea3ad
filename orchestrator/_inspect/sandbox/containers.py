"""The images and containers of the Inspect run that this process is making."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import Sequence

import anyio

from orchestrator._errors import InputError
from orchestrator._sandbox.container import ServiceFailed
from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.containers import DockerRuntime
from orchestrator._sandbox.docker.docker_container import DockerContainer
from orchestrator._sandbox.docker.engine import Engine, engine_errors
from orchestrator._sandbox.oci import cleanup as oci_cleanup
from orchestrator._sandbox.oci.container import OciContainer
from orchestrator._sandbox.oci.runtime import OciRuntime
from orchestrator._sandbox.shell import Command, Shell

from .images import Prepared, prepare, uses_oci
from .recipe import Recipe

_LONGEST_PROBE_SECONDS = 60

log = logging.getLogger(__name__)


class SandboxContainers:
    """Prepares each recipe's images once, and starts and removes the samples' containers."""

    def __init__(self) -> None:
        self._runtime: DockerRuntime | OciRuntime | None = None
        self._run_id = ""
        self._prepared: dict[str, Prepared] = {}
        self._preparing: dict[str, asyncio.Lock] = {}
        self._said: set[str] = set()
        self._running: dict[str, contextlib.AsyncExitStack] = {}

    async def prepare(self, recipe: Recipe) -> Prepared:
        self.warn(recipe.notes)
        key = repr(recipe)
        async with self._preparing.setdefault(key, asyncio.Lock()):
            if key not in self._prepared:
                self._prepared[key] = await anyio.to_thread.run_sync(
                    prepare, recipe, abandon_on_cancel=True
                )
        return self._prepared[key]

    async def launch(self, prepared: Prepared) -> DockerContainer | OciContainer:
        if self._runtime is None:
            self._run_id = f"inspect-{secrets.token_hex(6)}"
            self._runtime = (OciRuntime if uses_oci() else DockerRuntime)({}, self._run_id)
        async with contextlib.AsyncExitStack() as stack:
            container: DockerContainer | OciContainer = await stack.enter_async_context(
                self._runtime.launch_from(prepared.spec)
            )
            await _start_process(container.shell, prepared)
            if container.services:
                await container.services.require_running()
            self._running[container.name] = stack.pop_all()
        return container

    async def end(self, container: str) -> None:
        if stack := self._running.pop(container, None):
            await stack.aclose()

    async def close(self) -> None:
        runtime, self._runtime = self._runtime, None
        self._prepared.clear()
        self._preparing.clear()
        self._said.clear()
        if runtime:
            with contextlib.closing(runtime), anyio.CancelScope(shield=True):
                async with anyio.create_task_group() as group:
                    for container in list(self._running):
                        group.start_soon(self.end, container)
                if isinstance(runtime, DockerRuntime):
                    await anyio.to_thread.run_sync(cleanup.sweep, runtime.engine, self._run_id)

    def warn(self, notes: Sequence[str]) -> None:
        """Of each only once in a run."""
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                log.warning(note)


# Inspect makes one run at a time in a process.
containers = SandboxContainers()


def clean(container: str | None) -> int:
    """Remove one of our containers or, given none, all that dead runs left."""
    with contextlib.closing(Engine()) as engine, engine_errors("remove a container"):
        if container is None:
            return cleanup.remove_orphans(engine) + oci_cleanup.remove_orphans()
        for found in engine.api.containers(all=True, filters={"label": cleanup.RUN_LABEL}):
            if f"/{container}" in found["Names"] or container in (found["Id"], found["Id"][:12]):
                engine.remove(found["Id"])
                return 1
    raise InputError(
        f"Orchestrate has no container '{container}'. List them with "
        f"`docker ps -a --filter label={cleanup.RUN_LABEL}`."
    )


async def _start_process(shell: Shell, prepared: Prepared) -> None:
    """An eval that counts on what the container starts must not be scored without it."""
    process, commands = prepared.process, []
    if process.folders:
        commands.append(Command(["mkdir", "-p", *process.folders], user="0", merge=True))
    if script := process.script():
        seconds = process.ready_seconds + _LONGEST_PROBE_SECONDS
        commands.append(Command(["/bin/sh", "-c", script], seconds=seconds, merge=True, head=0))
    for command in commands:
        ran = await shell.run(command)
        if ran.timed_out:
            raise ServiceFailed(prepared.name, "has a health check that did not end")
        if ran.exit_code:
            raise ServiceFailed(prepared.name, "did not start", ran.stdout + ran.stderr)
