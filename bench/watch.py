"""What recording the agent's processes costs: the same episodes, watched and not."""

import asyncio
import contextlib
import secrets
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import yaml

from orchestrator._episode.episode import Episode, open_episode
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.containers import DockerRuntime
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.pack_images import pack_images

from .measure import Row, alternate

_FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": (
        "import unittest, calc\n"
        "class Sums(unittest.TestCase):\n"
        "    def test_add(self):\n"
        "        self.assertEqual(calc.add(1, 2), 3)\n"
    ),
    "check.sh": 'for file in *.py; do python3 -m py_compile "$file"; wc -l "$file"; done\n',
}
_REPAIR = [
    "ls -la",
    "find . -name '*.py' | sort | xargs wc -l",
    "cat calc.py test_calc.py",
    "! python3 -B -m unittest",
    "grep -rn 'def add' . | head",
    "cp calc.py /tmp/old.py && sed -i 's/a - b/a + b/' calc.py",
    "diff -u /tmp/old.py calc.py | tail -n 5",
    "python3 -B -m unittest",
    "sh check.sh",
    "rm -r __pycache__ && ls",
]
_STARTS = 500


def measure(rounds: int = 31) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, _runtime(Path(scratch)) as (pack, runtime):

        def pair(commands: list[str], rounds: int) -> list[float]:
            """Each side goes first as often, so that the order cannot favour one."""
            sides = [partial(_seconds, runtime, pack, commands, on) for on in (True, False)]
            on, off, off_first, on_last = alternate(*sides, *sides[::-1], rounds=rounds)
            return [(on + on_last) / 2, (off + off_first) / 2]

        pair([], 1)  # So that neither side pays for a cold image.
        ours, plain = pair(_REPAIR, rounds)
        yield Row("A ten-command episode, watched against not", "s", ours, plain, at_most=1.1)
        starts = [f"for _ in $(seq {_STARTS}); do /bin/true; done"]
        yield Row(f"An episode that only starts {_STARTS} programs", "s", *pair(starts, 5))


@contextlib.contextmanager
def _runtime(folder: Path) -> Iterator[tuple[Pack, DockerRuntime]]:
    check = {"name": "sum", "python": "import calc; calc.add(1, 2)", "returns": 3}
    task = {
        "id": "repair",
        "goal": "Fix add().",
        "workspace": {"files": _FILES},
        "criteria": {"reward_basis": ["tests_passed"], "tests": {"checks": [check]}},
    }
    settings = {"format_version": 1, "name": "repair", "version": "1", "shell": {}, "tasks": [task]}
    (folder / "pack.yaml").write_text(yaml.safe_dump(settings))
    pack, run_id = Pack(folder), f"bench-{secrets.token_hex(4)}"
    with contextlib.closing(Engine()) as engine:
        images = pack_images(engine, pack, [pack.file.sandbox])
        try:
            with contextlib.closing(DockerRuntime(images, run_id, shell=True)) as runtime:
                yield pack, runtime
        finally:
            cleanup.sweep(engine, run_id)


def _seconds(runtime: DockerRuntime, pack: Pack, commands: list[str], watched: bool) -> float:
    """From the container's start to the evidence."""

    async def play() -> float:
        began = time.perf_counter()
        async with open_episode(runtime, pack, "repair", 0) as episode:
            for command in commands:
                line = await episode.call("bash", {"command": command})
                if line.result["exit_code"]:
                    raise RuntimeError(f"{command} failed: {line.result['output']}")
            evidence = await episode.freeze()
            if (evidence.activity is not None) != watched:
                raise RuntimeError("This engine cannot watch, so there is nothing to measure.")
            return time.perf_counter() - began

    with contextlib.ExitStack() as stack:
        if not watched:
            stack.enter_context(mock.patch.object(Episode, "watch", mock.AsyncMock()))
        return asyncio.run(play())
