"""Episodes played in this process, with no Inspect and no worker: for agents that need no model."""

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import structlog

from orchestrator._errors import EngineError
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._sandbox import playable
from orchestrator._sandbox.backend import Host, Runtime
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.image_names import BOOTSTRAPPED, PULLED
from orchestrator._settings import SandboxSettings
from orchestrator._stalls.loops import plain_loops

T = TypeVar("T")

log = structlog.get_logger()


@contextlib.contextmanager
def direct_runtime(
    pack: Pack, tasks: Iterable[Task], settings: SandboxSettings, run_id: str | None = None
) -> Iterator[Runtime]:
    run_id = run_id or f"{pack.name}-{secrets.token_hex(4)}"
    backend = BACKENDS[settings.runtime]
    backend.require_playable(pack)
    with backend.open_host(run_id, settings) as host:
        by_task = [pack.sandboxes(task) for task in tasks]
        sandboxes = [one for task in by_task for one in task]
        images = host.images(pack, sandboxes, _base(host, pack, sandboxes, settings.base_image))
        playable.require_some_task(images, by_task)
        with contextlib.closing(backend.runtime(pack, images, run_id, settings)) as runtime:
            yield runtime
        host.sweep()


def _base(host: Host, pack: Pack, sandboxes: list[Sandbox], named: str | None) -> str | None:
    """A stored run names the usual base of the machine that it was played on."""
    try:
        return host.base_image(pack, sandboxes, named)
    except EngineError:
        if named not in (PULLED, BOOTSTRAPPED):
            raise
    base = host.base_image(pack, sandboxes, None)
    log.warning(f"The base {named} cannot be had here, so {base} is used, and results may differ.")
    return base


def for_each(items: Iterable[T], work: Callable[[T], Awaitable[object]], parallel: int) -> None:
    """Items are drawn one by one, so that a long list need not be in memory."""
    remaining = iter(items)

    async def lane() -> None:
        for item in remaining:
            await work(item)
            await asyncio.sleep(0)  # Or work that never waits would not hear of Ctrl-C.

    async def lanes() -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(parallel):
                    group.create_task(lane())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    with plain_loops():
        if _has_running_loop():  # As in a notebook. A thread can run only one.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, lanes()).result()
        else:
            asyncio.run(lanes())


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
