"""The images and containers of the Inspect run that this process is making."""

import contextlib
import secrets

import anyio
import structlog

from orchestrator import _logs
from orchestrator._errors import InputError
from orchestrator._sandbox import payload
from orchestrator._sandbox.docker import cleanup, hardening
from orchestrator._sandbox.docker.containers import DockerRuntime
from orchestrator._sandbox.docker.docker_container import DockerContainer
from orchestrator._sandbox.docker.engine import Engine, engine_errors
from orchestrator._sandbox.docker.hardening import ContainerSpec
from orchestrator._sandbox.images import pack_images
from orchestrator._sandbox.images.base_image import base_image, local_base

from .recipe import Recipe, is_idle
from .sources import recipe_of


class SandboxContainers:
    """Prepares each configuration's image once, and starts and removes the samples' containers."""

    def __init__(self) -> None:
        self._runtime: DockerRuntime | None = None
        self._run_id = ""
        self._specs: dict[object, ContainerSpec] = {}
        self._running: dict[str, contextlib.AsyncExitStack] = {}

    async def prepare(self, config: object) -> ContainerSpec:
        if config not in self._specs:
            self._specs[config] = await anyio.to_thread.run_sync(
                _spec, recipe_of(config), abandon_on_cancel=True
            )
        return self._specs[config]

    async def launch(self, spec: ContainerSpec) -> DockerContainer:
        if self._runtime is None:
            self._run_id = f"inspect-{secrets.token_hex(6)}"
            self._runtime = DockerRuntime({}, self._run_id)
        stack = contextlib.AsyncExitStack()
        container = await stack.enter_async_context(self._runtime.launch_from(spec))
        self._running[container.name] = stack
        return container

    async def end(self, container: str) -> None:
        if stack := self._running.pop(container, None):
            await stack.aclose()

    async def close(self) -> None:
        runtime, self._runtime = self._runtime, None
        self._specs.clear()
        if runtime:
            with contextlib.closing(runtime), anyio.CancelScope(shield=True):
                async with anyio.create_task_group() as group:
                    for container in list(self._running):
                        group.start_soon(self.end, container)
                await anyio.to_thread.run_sync(cleanup.sweep, runtime.engine, self._run_id)


# Inspect makes one run at a time in a process.
containers = SandboxContainers()


def clean(container: str | None) -> int:
    """Remove one of our containers or, given none, all that dead runs left."""
    with contextlib.closing(Engine()) as engine, engine_errors("remove a container"):
        if container is None:
            return cleanup.remove_orphans(engine)
        for found in engine.api.containers(all=True, filters={"label": cleanup.RUN_LABEL}):
            if f"/{container}" in found["Names"] or container in (found["Id"], found["Id"][:12]):
                engine.remove(found["Id"])
                return 1
    raise InputError(
        f"Orchestrate has no container '{container}'. List them with "
        f"`docker ps -a --filter label={cleanup.RUN_LABEL}`."
    )


def _spec(recipe: Recipe) -> ContainerSpec:
    if not structlog.is_configured():
        _logs.configure()  # Unconfigured, it would write to stdout.
    sandbox = recipe.sandbox
    with contextlib.closing(Engine()) as engine:
        hardening.require_limits(engine.info)
        hardening.require_runtime(engine.info, sandbox)
        cleanup.remove_orphans(engine)
        base = _base(engine, recipe)
        _require_nothing_to_start(engine, base, recipe)
        image = pack_images.sandbox_image(engine, base, sandbox, payload.world_files(None))
    return ContainerSpec(image, sandbox, shell=True, var_tmp=True)


def _base(engine: Engine, recipe: Recipe) -> str:
    if recipe.dockerfile:
        return pack_images.dockerfile_image(
            engine, recipe.dockerfile, recipe.context, recipe.arguments
        )
    if recipe.local and not local_base(engine, recipe.sandbox.image):
        raise InputError(
            f"The image {recipe.sandbox.image} is marked x-local, but the engine does not have it. "
            "Build or load it, or drop x-local."
        )
    return base_image(engine, recipe.sandbox.image)


def _require_nothing_to_start(engine: Engine, image: str, recipe: Recipe) -> None:
    """An eval that counts on a service would otherwise run, and be scored, without it."""
    with engine_errors("inspect an image"):
        config = engine.api.inspect_image(image)["Config"]
    for key in recipe.inherits:
        if not is_idle(config.get(key) or []):
            raise InputError(
                f"{recipe.sandbox.dockerfile or image} has the {key.upper()} {config[key]}, which "
                "the orchestrate sandbox does not run. Start it in the sample's setup script, and "
                "name the image in a SandboxConfig or set `entrypoint: []` in the compose file."
            )
