"""A Docker Engine that has been readied for one run."""

import contextlib

import structlog

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings

from ..backend import Images
from ..confinement.oci_runtimes import with_runtime
from ..docker import cleanup, reaper
from ..docker.engine import Engine
from ..gateway import GATEWAY_SANDBOX, AllowedHosts
from ..images.base_image import base_image
from ..images.pack_images import pack_images
from ..images.pulling import image_id
from ..images.sources import uses_base

log = structlog.get_logger()


class DockerHost:
    """An engine, and the run whose containers it holds."""

    def __init__(
        self, engine: Engine, run_id: str, settings: SandboxSettings, shared: bool
    ) -> None:
        self.engine, self._run_id, self._shared = engine, run_id, shared
        self._oci_runtime, self._allowed = settings.oci_runtime, AllowedHosts.of(settings)
        self._versions: dict[str, str] = {}

    def base_image(self, pack: Pack, sandboxes: list[Sandbox], named: str | None) -> str | None:
        if not any(uses_base(pack.root, sandbox) for sandbox in sandboxes):
            return named
        base = base_image(self.engine, named)
        # One name may stand for other images on other machines, or on another day.
        self._versions["base image"] = str(image_id(self.engine, base)).removeprefix("sha256:")[:12]
        return base

    def images(self, pack: Pack, sandboxes: list[Sandbox], base: str | None) -> Images:
        if any(map(self._allowed.need_gateway_beside, sandboxes)):
            sandboxes = [*sandboxes, GATEWAY_SANDBOX]
        sandboxes = [with_runtime(sandbox, self._oci_runtime) for sandbox in sandboxes]
        with contextlib.ExitStack() as stack:
            if any(sandbox.services for sandbox in sandboxes):
                stack.enter_context(reaper.held())  # For the containers that try an image out.
            return pack_images(self.engine, pack, sandboxes, base)

    def versions(self) -> dict[str, str]:
        return {"engine": str(self.engine.info.get("ServerVersion")), **self._versions}

    def sweep(self) -> None:
        try:
            cleanup.sweep(self.engine, self._run_id, own_only=self._shared)
        except EngineError as error:
            log.warning("Containers may be left; run `orchestrate clean`", why=str(error))
