"""The `oci` runtime: one fresh, locked-down container an episode, with no daemon."""

import contextlib
import dataclasses
from collections.abc import AsyncIterator, Mapping
from typing import Any

import anyio

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._settings import SandboxSettings

from ..confinement import hardening
from ..confinement.hardening import ContainerSpec
from ..confinement.limit_check import LimitCheck
from ..confinement.oci_runtimes import fitted
from ..container import HostOutOfMemory
from ..gateway import LOOPBACK, AllowedHosts, Gateway
from ..image_names import image_key, image_of, image_user, is_bare
from ..shell import ChannelShell, CheckedShell, Login
from ..warm_pool import WarmPool
from . import cgroups, image_store, machine
from .container import OciContainer
from .exec_shell import ExecShell
from .spec import oci_spec, root_request
from .supervision import Supervision


@dataclasses.dataclass(frozen=True)
class _Kind:
    """What is worked out once for all containers that are alike."""

    config: dict[str, Any]
    request: dict[str, Any]
    login: Login
    image_user: str
    bare: bool


class OciRuntime:
    """Launches a run's containers on runc or crun, some of them ahead of need."""

    def __init__(
        self,
        images: Mapping[str, str],
        run_id: str,
        *,
        shell: bool = False,
        var_tmp: bool = False,
        settings: SandboxSettings | None = None,
    ) -> None:
        """`images` holds a tag for each sandbox's `image_key`, and they have been unpacked."""
        self._settings = settings or SandboxSettings()
        self._allowed = AllowedHosts.of(self._settings)
        self._images, self._shell, self._var_tmp = images, shell, var_tmp
        self._info = machine.description(machine.program_for(self._settings.oci_runtime))
        self.limit_check = LimitCheck(self._info)
        self._kinds: dict[str, _Kind] = {}
        self._warm_pool: WarmPool[OciContainer] | None = None
        self._warm_kind: _Kind | None = None
        self._supervision = Supervision(run_id)

    @contextlib.asynccontextmanager
    async def launch(self, sandbox: Sandbox) -> AsyncIterator[OciContainer]:
        async with self.launch_from(self._spec(sandbox)) as container:
            yield container
            if await container.host_killed_a_process():
                raise HostOutOfMemory
            await container.require_disk_room()

    launch_with_shell = launch

    def require_images(self, sandbox: Sandbox) -> None:
        image_of(self._images, image_key(sandbox))

    def expect(self, sandbox: Sandbox, episodes: int, at_once: int) -> None:
        """Keep containers of this kind ready."""
        self._warm_kind = kind = self._kind(self._spec(sandbox))
        self._warm_pool = WarmPool(lambda: self._start_container(kind), episodes, at_once)

    @contextlib.asynccontextmanager
    async def launch_from(self, spec: ContainerSpec) -> AsyncIterator[OciContainer]:
        kind = self._kind(spec)
        container = None
        if self._warm_pool and kind is self._warm_kind:
            container = self._warm_pool.take()
        container = container or self._start_container(kind)
        container.image_user = kind.image_user
        try:
            await container.started()
            self._give_shells(container, kind.login)
            await self.limit_check.require(container)
            if spec.shell and self._allowed.apply_to(spec.sandbox):
                container.gateway = Gateway(container.channel, LOOPBACK, self._allowed)
            yield container
        finally:
            with anyio.CancelScope(shield=True):
                await container.end(wait=spec.shell)

    def close(self) -> None:
        if self._warm_pool:
            self._warm_pool.close()
        self._supervision.close()

    def _spec(self, sandbox: Sandbox) -> ContainerSpec:
        machine.require_enforceable(sandbox, self._allowed)
        return hardening.container_spec(
            self._images, sandbox, self._settings, shell=self._shell, var_tmp=self._var_tmp
        )

    def _kind(self, spec: ContainerSpec) -> _Kind:
        if (key := repr(spec)) not in self._kinds:
            self._kinds[key] = self._worked_out(spec)
        return self._kinds[key]

    def _worked_out(self, spec: ContainerSpec) -> _Kind:
        if (image := image_store.find(spec.image)) is None:
            raise EngineError(f"The image {spec.image} has been removed. Run the command again.")
        program = machine.program_for(spec.sandbox.oci_runtime)
        login = hardening.login(spec.sandbox, image.config)
        config = fitted(hardening.container_config(spec, {}), self._info)
        config["HostConfig"]["Runtime"] = (
            ""  # We start the program ourselves, so it needs no check.
        )
        request = {
            "program": program,
            "spec": oci_spec(config, image, cgroup_v2=cgroups.is_v2()),
            "root": root_request(config, image),
        }
        return _Kind(config, request, login, image_user(image.config), is_bare(spec.image))

    def _start_container(self, kind: _Kind) -> OciContainer:
        return OciContainer(self._supervision, kind.request, kind.config, bare=kind.bare)

    def _give_shells(self, container: OciContainer, login: Login) -> None:
        outside = ExecShell(self._supervision, container, login)
        inside = outside if container.bare else ChannelShell(container.channel, login)
        container.engine_shell = CheckedShell(outside, container.host_killed_a_process)
        container.shell = CheckedShell(inside, container.host_killed_a_process)
