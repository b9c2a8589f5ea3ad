"""Our Inspect sandbox beside Inspect's own Docker sandbox, on one compose file."""

import contextlib
import functools
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import sandbox

from orchestrator._inspect.sandbox import plugin  # noqa: F401 (registers our sandbox)
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.base_image import base_image

from .compose_plugin import compose_variables
from .measure import RUNTIMES, Row, alternate

STOCK = "stock"
PARALLEL = 8

_COMPOSE = """
services:
  default:
    image: {image}
    x-local: true
    command: tail -f /dev/null
    init: true
    network_mode: none
    working_dir: /tmp
    stop_grace_period: 1s
"""
_REPAIR = [
    "ls -la",
    "cat add.py",
    "grep -n return add.py",
    "! python3 -Bc 'import add; assert add.add(1, 2) == 3'",
    "cp add.py add.old",
    "sed -i 's/a - b/a + b/' add.py",
    "! diff add.old add.py",
    "python3 -Bc 'import add; assert add.add(1, 2) == 3'",
    "rm add.old",
    "wc -l add.py",
]


def measure(trips: int = 50, samples: int = 16, rounds: int = 2) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, _stock_sandbox_ready(Path(scratch)):
        compose = Path(scratch, "compose.yaml")
        with contextlib.closing(Engine()) as engine:
            compose.write_text(_COMPOSE.format(image=base_image(engine)))

        def round_trip(kind: str) -> float:
            seconds: list[float] = []
            _evaluate(kind, compose, _time_commands(trips, seconds.append), 1)
            return 1 / statistics.median(seconds)

        def whole_task(kind: str) -> float:
            began = time.perf_counter()
            _evaluate(kind, compose, _repair(), samples)
            return samples / (time.perf_counter() - began)

        # The round trips go first, so the task's time holds no image build and no first import.
        for title, side, target in (
            ("Shell round trips a second, against Inspect's Docker sandbox", round_trip, 25),
            ("Samples a second of a ten-command task, against the same", whole_task, 8),
        ):
            sides = [functools.partial(side, kind) for kind in (*RUNTIMES, STOCK)]
            *ours, stock = alternate(*sides, rounds=rounds)
            for runtime, rate in zip(RUNTIMES, ours, strict=True):
                yield Row(f"{title}, on {runtime}", "/s", rate, stock, target)


@solver
def _time_commands(count: int, record: Any) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        for _ in range(count):
            began = time.perf_counter()
            await _run("echo hello")
            record(time.perf_counter() - began)
        return state

    return solve


@solver
def _repair() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        await sandbox().write_file("add.py", "def add(a, b):\n    return a - b\n")
        for command in _REPAIR:
            await _run(command)
        if "a + b" not in await sandbox().read_file("add.py"):
            raise RuntimeError("The repair did not reach the file.")
        return state

    return solve


async def _run(command: str) -> None:
    if not (result := await sandbox().exec(["bash", "-c", command])).success:
        raise RuntimeError(f"{command} failed: {result.stderr}")


def _evaluate(kind: str, compose: Path, steps: Solver, samples: int) -> None:
    """`kind` is one of our runtimes, or `STOCK`."""
    os.environ["ORCHESTRATE_SANDBOX_RUNTIME"] = "" if kind == STOCK else kind
    name = "docker" if kind == STOCK else "orchestrate"
    dataset = [Sample("Repair add.py.") for _ in range(samples)]
    [log] = inspect_ai.eval(
        inspect_ai.Task(dataset, solver=steps, sandbox=(name, str(compose))),
        model="none",
        display="none",
        log_dir=str(compose.parent / "logs"),
        max_samples=PARALLEL,
        # The stock sandbox's own limits follow the number of CPUs, and would hold it back.
        max_sandboxes=PARALLEL if kind == STOCK else None,
        max_subprocesses=PARALLEL,
    )
    if log.status != "success":
        raise RuntimeError(f"The eval failed under {kind}: {log.error and log.error.message}")


@contextlib.contextmanager
def _stock_sandbox_ready(scratch: Path) -> Iterator[None]:
    variables = {"INSPECT_DOCKER_CLI_CONCURRENCY": str(PARALLEL), **compose_variables(scratch)}
    # Nothing here needs the Engine 24 that Inspect asks for, and some builds of Compose give
    # their version as "dev".
    version_check = "inspect_ai.util._sandbox.docker.docker.validate_prereqs"
    with mock.patch.dict(os.environ, variables), mock.patch(version_check, mock.AsyncMock()):
        yield
