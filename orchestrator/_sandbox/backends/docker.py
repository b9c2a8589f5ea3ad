"""The `docker` back end: images and containers from a Docker Engine."""

import contextlib
import os
from collections.abc import Iterator

import structlog

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings

from ..backend import Host, Images, Runtime
from ..docker import cleanup, hardening, reaper
from ..docker.containers import DockerRuntime
from ..docker.engine import Engine
from ..docker.oci_runtimes import with_runtime
from ..gateway import GATEWAY_SANDBOX, AllowedHosts
from ..images.base_image import BASE_VARIABLE, base_image
from ..images.pack_images import pack_images
from ..images.pulling import image_id
from ..images.sources import uses_base

log = structlog.get_logger()


class DockerBackend:
    """Gives each episode a fresh, locked-down container."""

    isolates = True

    def require_playable(self, pack: Pack) -> None: ...

    def default_base_image(self) -> str | None:
        return os.environ.get(BASE_VARIABLE) or None

    @contextlib.contextmanager
    def open_host(
        self, run_id: str, settings: SandboxSettings, *, shared: bool = False
    ) -> Iterator[Host]:
        with contextlib.closing(Engine()) as engine:
            hardening.require_limits(engine.info)
            if removed := cleanup.remove_orphans(engine):
                log.info("Removed what a dead run had left", count=removed)
            host = _DockerHost(engine, run_id, settings, shared)
            host.sweep()  # A resumed run keeps its id, and may have been cut off on another machine.
            try:
                yield host
            except BaseException:
                host.sweep()
                raise

    def runtime(
        self,
        pack: Pack,
        images: Images,
        run_id: str,
        settings: SandboxSettings,
        *,
        var_tmp: bool = False,
    ) -> Runtime:
        return DockerRuntime(
            images, run_id, shell=bool(pack.file.shell), var_tmp=var_tmp, settings=settings
        )


class _DockerHost:
    """An engine, and the run whose containers it holds."""

    def __init__(
        self, engine: Engine, run_id: str, settings: SandboxSettings, shared: bool
    ) -> None:
        self._engine, self._run_id, self._shared = engine, run_id, shared
        self._oci_runtime, self._allowed = settings.oci_runtime, AllowedHosts.of(settings)
        self._versions: dict[str, str] = {}

    def base_image(self, pack: Pack, sandboxes: list[Sandbox], named: str | None) -> str | None:
        if not any(uses_base(pack.root, sandbox) for sandbox in sandboxes):
            return named
        base = base_image(self._engine, named)
        # One name may stand for other images on other machines, or on another day.
        self._versions["base image"] = str(image_id(self._engine, base)).removeprefix("sha256:")[
            :12
        ]
        return base

    def images(self, pack: Pack, sandboxes: list[Sandbox], base: str | None) -> Images:
        if any(map(self._allowed.need_gateway_beside, sandboxes)):
            sandboxes = [*sandboxes, GATEWAY_SANDBOX]
        sandboxes = [with_runtime(sandbox, self._oci_runtime) for sandbox in sandboxes]
        with contextlib.ExitStack() as stack:
            if any(sandbox.services for sandbox in sandboxes):
                stack.enter_context(reaper.held())  # For the containers that try an image out.
            return pack_images(self._engine, pack, sandboxes, base)

    def versions(self) -> dict[str, str]:
        return {"engine": str(self._engine.info.get("ServerVersion")), **self._versions}

    def sweep(self) -> None:
        try:
            cleanup.sweep(self._engine, self._run_id, own_only=self._shared)
        except EngineError as error:
            log.warning("Containers may be left; run `orchestrate clean`", why=str(error))
