"""The host's processor time for a model-driven episode, beside Inspect's default loop's."""

import asyncio
import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from orchestrator._episode.episode import open_episode
from orchestrator._episode.seat import reply_text
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends.process import ProcessRuntime

from .measure import Row, alternate, children_cpu, timed_eval
from .stand_in import ENVIRONMENT, MODEL, stand_in


def measure(episodes: int = 64, rounds: int = 2) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, stand_in(0) as server:
        tape = Path(scratch, "tape.json")
        tape.write_text(json.dumps(asyncio.run(record())))
        turns = [len(calls) for calls in server.calls.values()]

        def ours(count: int) -> float:
            flags = ["intake", "--parallel", 32, "--limit", count, *server.flags]
            return timed_eval(flags, ENVIRONMENT).cpu

        def plain(count: int) -> float:
            command = [sys.executable, "-m", "bench.plain_inspect", tape, server.url, count]
            before = children_cpu()
            subprocess.run(list(map(str, command)), env=ENVIRONMENT, check=True)
            return children_cpu() - before

        def each(side: Callable[[int], float]) -> float:
            server.asked.clear()
            seconds = side(episodes) - side(1)
            if len(server.asked) != sum(turns[:episodes]) + turns[0]:
                raise RuntimeError("The two sides did not make the same calls.")
            return 1000 * seconds / (episodes - 1)

        ours(1)  # Builds the image.
        figures = alternate(lambda: each(ours), lambda: each(plain), rounds=rounds)
    title = "Host CPU for a model-driven episode, against Inspect's default loop"
    yield Row(title, "ms", figures[0], figures[1], at_most=0.7)


async def record() -> dict[str, Any]:
    """What the model is told in each episode."""
    pack, episodes = Pack("intake"), []
    with contextlib.closing(ProcessRuntime(pack)) as runtime:
        for task in pack.tasks(0).values():
            async with open_episode(runtime, pack, task.id, 0) as episode:
                lines = [await episode.call(s.tool, s.args) for s in task.reference if s.tool]
            told = {"instructions": episode.instructions, "goal": task.goal}
            episodes.append({**told, "replies": [reply_text(line) for line in lines]})
    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        for tool in episode.tools
    ]
    return {"model": MODEL, "tools": tools, "episodes": episodes}
