"""The `docker` back end: images and containers from a Docker Engine."""

import contextlib
import os
from collections.abc import Iterator

import structlog

from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings

from ..backend import Host, Images, Runtime
from ..image_names import BASE_VARIABLE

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
        from ..confinement import hardening
        from ..docker import cleanup
        from ..docker.engine import Engine
        from .docker_host import DockerHost

        with contextlib.closing(Engine()) as engine:
            hardening.require_limits(engine.info)
            if removed := cleanup.remove_orphans(engine):
                log.info("Removed what a dead run had left", count=removed)
            host = DockerHost(engine, run_id, settings, shared)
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
        from ..docker.containers import DockerRuntime

        return DockerRuntime(
            images, run_id, shell=bool(pack.file.shell), var_tmp=var_tmp, settings=settings
        )
