"""The `oci` back end: containers on runc or crun. Their images come from a file or from Docker."""

import contextlib
import os
from collections.abc import Iterator

from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings

from ..backend import Host, Images, Runtime
from ..image_names import BASE_VARIABLE


class OciBackend:
    """Gives each episode a fresh, locked-down container, with no daemon in between."""

    isolates = True

    def require_playable(self, pack: Pack) -> None: ...

    def default_base_image(self) -> str | None:
        return os.environ.get(BASE_VARIABLE) or None

    @contextlib.contextmanager
    def open_host(
        self, run_id: str, settings: SandboxSettings, *, shared: bool = False
    ) -> Iterator[Host]:
        from .oci_host import OciHost

        with contextlib.closing(OciHost(run_id, settings, shared)) as host:
            host.remove_orphans()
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
        from ..oci.runtime import OciRuntime

        return OciRuntime(
            images, run_id, shell=bool(pack.file.shell), var_tmp=var_tmp, settings=settings
        )
