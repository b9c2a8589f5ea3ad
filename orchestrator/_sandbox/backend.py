"""Where a run's episodes are played: readied before the first, and swept after the last."""

import contextlib
from collections.abc import Iterator

import structlog

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack

from .docker import cleanup, hardening
from .docker.containers import DockerRuntime
from .docker.engine import Engine
from .images import pack_images
from .process import ProcessRuntime
from .runtime import Runtime

log = structlog.get_logger()


class Backend:
    """Without an engine, this is the process runtime, which has nothing to ready or sweep."""

    def __init__(self, engine: Engine | None, run_id: str, shared: bool = False) -> None:
        self._engine, self._run_id, self._shared = engine, run_id, shared

    def images(self, pack: Pack, sandboxes: list[Sandbox], base: str | None) -> dict[str, str]:
        return pack_images.pack_images(self._engine, pack, sandboxes, base) if self._engine else {}

    def versions(self) -> dict[str, str]:
        return {"engine": str(self._engine.info.get("ServerVersion"))} if self._engine else {}

    def sweep(self) -> None:
        try:
            if self._engine:
                cleanup.sweep(self._engine, self._run_id, own_only=self._shared)
        except EngineError as error:
            log.warning("Containers may be left; run `orchestrate clean`", why=str(error))


@contextlib.contextmanager
def open_backend(runtime: str, run_id: str, *, shared: bool = False) -> Iterator[Backend]:
    """`shared`: other processes play the same run on this engine, so sweep only our own."""
    if runtime == "process":
        yield Backend(None, run_id)
        return
    with contextlib.closing(Engine()) as engine:
        hardening.require_limits(engine.info)
        if removed := cleanup.reap(engine):
            log.info("Removed what a dead run had left", count=removed)
        backend = Backend(engine, run_id, shared)
        backend.sweep()  # A resumed run keeps its id, and may have been cut off on another machine.
        try:
            yield backend
        except BaseException:
            backend.sweep()
            raise


def new_runtime(
    kind: str, pack: Pack, tags: dict[str, str], run_id: str, *, var_tmp: bool = False
) -> Runtime:
    if kind == "process":
        return ProcessRuntime(pack)
    return DockerRuntime(tags, run_id, shell=bool(pack.file.shell), var_tmp=var_tmp)
