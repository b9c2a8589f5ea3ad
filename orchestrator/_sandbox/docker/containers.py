"""The `docker` runtime: one fresh, locked-down container an episode."""

import contextlib
import functools
from collections.abc import AsyncIterator, Mapping
from typing import Any

import anyio

from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._settings import SandboxSettings

from ..confinement import hardening
from ..confinement.hardening import ContainerSpec
from ..confinement.limit_check import LimitCheck
from ..confinement.oci_runtimes import fitted, oci_runtime, with_runtime
from ..container import HostOutOfMemory
from ..gateway import GATEWAY_SANDBOX, LOOPBACK, AllowedHosts, Gateway
from ..image_names import image_key, image_keys, image_of, image_user, is_bare
from ..shell import ChannelShell, CheckedShell
from ..warm_pool import WarmPool
from . import cleanup, host_memory, reaper
from .docker_container import DockerContainer
from .engine import Engine
from .engine_shell import EngineShell
from .exit_watch import ExitWatch
from .gateway import Adjust, GatewayBeside, gateway_beside
from .networks import episode_networks
from .services import DockerServices


class DockerRuntime:
    """Launches a run's containers on the engine, some of them ahead of need."""

    def __init__(
        self,
        images: Mapping[str, str],
        run_id: str,
        *,
        shell: bool = False,
        var_tmp: bool = False,
        settings: SandboxSettings | None = None,
    ) -> None:
        """`images` holds a tag for each sandbox's `image_key`."""
        self.engine = Engine()
        self.settings = settings or SandboxSettings()
        self._allowed = AllowedHosts.of(self.settings)
        self._info = self.engine.info  # Asked for now, since it blocks.
        self._images, self._shell, self._var_tmp = images, shell, var_tmp
        self._labels = cleanup.labels(run_id)
        self._exit_watch = ExitWatch(self.engine, run_id)
        self.limit_check = LimitCheck(self._info)
        self._image_configs: dict[str, dict[str, Any]] = {}
        self._warm_pool: WarmPool[DockerContainer] | None = None
        self._warm_spec: ContainerSpec | None = None
        self._until_closed = contextlib.ExitStack()
        if self.engine.is_podman:  # There no container removes itself.
            self._until_closed.enter_context(reaper.held())

    @contextlib.asynccontextmanager
    async def launch(self, sandbox: Sandbox) -> AsyncIterator[DockerContainer]:
        async with self._checked(self.launch_from(self._spec(sandbox))) as container:
            yield container

    launch_with_shell = launch

    def require_images(self, sandbox: Sandbox) -> None:
        for key in image_keys(sandbox):
            image_of(self._images, key)

    def expect(self, sandbox: Sandbox, episodes: int, at_once: int) -> None:
        """Keep containers of this kind ready."""
        if not (sandbox.workdir or sandbox.services or self._allowed.need_gateway_beside(sandbox)):
            self._warm_spec = spec = self._spec(sandbox)
            self._warm_pool = WarmPool(lambda: self._start_container(spec, "/"), episodes, at_once)

    @contextlib.asynccontextmanager
    async def launch_from(self, spec: ContainerSpec) -> AsyncIterator[DockerContainer]:
        """A container, once the services of its sandbox are ready."""
        async with contextlib.AsyncExitStack() as stack:
            services = None
            if spec.sandbox.services:
                networks = await stack.enter_async_context(
                    episode_networks(self.engine, self._labels)
                )
                services = DockerServices(
                    self.engine, self._exit_watch, self._labels, spec, self._launch_beside
                )
                stack.push_async_callback(services.remove)
                await services.start(networks, self._image_config)
            yield await stack.enter_async_context(self._launch(spec, services))

    def _launch_beside(
        self, services: DockerServices, sandbox: Sandbox
    ) -> contextlib.AbstractAsyncContextManager[DockerContainer]:
        return self._checked(self._launch(self._spec(sandbox), services))

    @contextlib.asynccontextmanager
    async def _checked(
        self, launching: contextlib.AbstractAsyncContextManager[DockerContainer]
    ) -> AsyncIterator[DockerContainer]:
        async with launching as container:
            yield container
            if await container.host_killed_a_process():
                raise HostOutOfMemory
            if container.services:
                await container.services.require_none_killed()

    @contextlib.asynccontextmanager
    async def _launch(
        self, spec: ContainerSpec, services: DockerServices | None
    ) -> AsyncIterator[DockerContainer]:
        async with (
            self._gateway_beside(spec.sandbox) as beside,
            self._running(spec, services, beside) as container,
        ):
            if beside:
                await beside.serve(container)
            elif spec.shell and self._allowed.apply_to(spec.sandbox):
                container.gateway = Gateway(container.channel, LOOPBACK, self._allowed)
            yield container

    def _gateway_beside(
        self, sandbox: Sandbox
    ) -> contextlib.AbstractAsyncContextManager[GatewayBeside | None]:
        if not self._allowed.need_gateway_beside(sandbox):
            return contextlib.nullcontext()
        own = with_runtime(GATEWAY_SANDBOX, sandbox.oci_runtime)
        spec = ContainerSpec(image_of(self._images, image_key(own)), own, shell=False)
        start = functools.partial(self._start_container, spec, "/")
        return gateway_beside(self.engine, self._labels, self._allowed, start)

    @contextlib.asynccontextmanager
    async def _running(
        self, spec: ContainerSpec, services: DockerServices | None, beside: GatewayBeside | None
    ) -> AsyncIterator[DockerContainer]:
        image_config = await self._image_config(spec.image)
        login = hardening.login(spec.sandbox, image_config)
        container = None
        if self._warm_pool and spec == self._warm_spec:
            container = self._warm_pool.take()
        if container is None:
            joins = [one.joined_by for one in (services, beside) if one]
            container = self._start_container(spec, login.cwd, *joins)
        container.services = services
        container.image_user = image_user(image_config)
        try:
            await container.started()
            container.shell = container.engine_shell = EngineShell(
                self.engine, container.name, login
            )
            if not container.bare:
                container.shell = ChannelShell(container.channel, login)
            container.shell = CheckedShell(container.shell, container.host_killed_a_process)
            await self.limit_check.require(container)
            yield container
        finally:
            with anyio.CancelScope(shield=True):
                await container.end()

    def close(self) -> None:
        if self._warm_pool:
            self._warm_pool.close()
        self._exit_watch.close()
        self.engine.close()
        self._until_closed.close()

    def _spec(self, sandbox: Sandbox) -> ContainerSpec:
        return hardening.container_spec(
            self._images, sandbox, self.settings, shell=self._shell, var_tmp=self._var_tmp
        )

    def _start_container(
        self, spec: ContainerSpec, cwd: str, *adjustments: Adjust
    ) -> DockerContainer:
        config = hardening.container_config(spec, self._labels)
        for adjusted in adjustments:
            config = adjusted(config)
        if spec.sandbox.workdir:
            config["WorkingDir"] = cwd  # The engine creates it.
        is_gvisor = oci_runtime(self._info, spec.sandbox.oci_runtime).is_gvisor
        is_alone = not (adjustments or spec.sandbox.network)
        is_usual = not (is_gvisor or self.engine.is_podman or is_bare(spec.image))
        if spec.sandbox.profile == "loose" and spec.shell and is_alone and is_usual:
            config = hardening.without_network_set_up(config)
        has_counts = host_memory.has_counts(self._info, spec)
        if has_counts:
            config = host_memory.with_counts(config, spec)
        return DockerContainer(
            self.engine,
            self._exit_watch,
            fitted(config, self._info),
            bare=is_bare(spec.image),
            runs_commands=spec.shell,
            has_counts=has_counts,
            is_gvisor=is_gvisor,
        )

    async def _image_config(self, image: str) -> dict[str, Any]:
        if image not in self._image_configs:
            found = await self.engine.run_in_thread(
                "inspect an image", lambda: self.engine.api.inspect_image(image)
            )
            self._image_configs[image] = found["Config"]
        return self._image_configs[image]
