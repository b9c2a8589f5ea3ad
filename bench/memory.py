"""The memory of a live tool-only container, as its cgroup counts it."""

import asyncio
import contextlib
import secrets
import statistics
from collections.abc import Iterator

from orchestrator._episode.episode import open_episode
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.containers import DockerRuntime
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images import pack_images

from .measure import Row


def measure() -> Iterator[Row]:
    yield Row("Memory of a live intake container", "MB", asyncio.run(_megabytes()), at_most=15)


async def _megabytes() -> float:
    engine, pack, run_id = Engine(), Pack("intake"), f"bench-{secrets.token_hex(4)}"
    runtime = DockerRuntime(pack_images.pack_images(engine, pack, [pack.file.sandbox]), run_id)
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(cleanup.sweep, engine, run_id)
        stack.callback(runtime.close)
        for task in list(pack.tasks(0).values())[::20]:
            episode = await stack.enter_async_context(open_episode(runtime, pack, task.id, 0))
            for step in task.reference:
                if step.tool:
                    await episode.call(step.tool, step.args)
        live = engine.api.containers(filters={"label": f"{cleanup.RUN_LABEL}={run_id}"})
        stats = [engine.api.stats(c["Id"], stream=False, one_shot=True) for c in live]
    return float(statistics.median(s["memory_stats"]["usage"] for s in stats)) / 1e6
