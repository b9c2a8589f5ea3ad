"""20,000 intake episodes on two Ray nodes of this machine, one of which is killed halfway."""

import collections
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.ray_cluster import RayCluster

from .measure import ORCHESTRATE, RUNTIMES, Row, timed_eval

_TASKS = 160


@dataclass(frozen=True)
class _Sample:
    """The run at one moment."""

    recorded: int
    seconds: float
    driver_mb: float


def measure(trials: int = 125) -> Iterator[Row]:
    runtime, planned = RUNTIMES[-1], _TASKS * trials
    timed_eval(["intake", "--limit", 1, "--runtime", runtime])
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(RayCluster()) as cluster:
        run = Path(scratch, "run")
        doomed, _ = cluster.start(workers=2, cpus=2)
        flags = ["--limit", _TASKS, "--trials", trials, "--parallel", 32, "--runtime", runtime]
        command = [ORCHESTRATE, "eval", "intake", *map(str, flags), "--ray", cluster.address]
        driver = psutil.Popen(
            [*command, "--out", run], env={**os.environ, **cluster.env}, stdout=subprocess.DEVNULL
        )
        samples = []
        try:
            for sample in _samples(driver, run / "results.jsonl"):
                samples.append(sample)
                if sample.recorded >= planned / 2 and doomed.poll() is None:
                    cluster.kill(doomed)
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                driver.kill()
        if driver.returncode or doomed.poll() is None:
            raise RuntimeError(f"The run ended with {driver.returncode}, or before the kill.")
        yield from _counts(run / "results.jsonl", planned)
        size = sum(file.stat().st_blocks * 512 for file in run.rglob("*"))
    yield from _costs(samples, planned)
    yield Row("The run folder, for each episode", "kB", size / planned / 1000)


def _samples(driver: psutil.Popen, results: Path) -> Iterator[_Sample]:
    recorded = read = 0
    while driver.poll() is None:
        with (
            contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess),
            results.open("rb") as file,
        ):
            file.seek(read)
            recorded, read = recorded + file.read().count(b"\n"), file.tell()
            yield _Sample(recorded, time.monotonic(), driver.memory_info().rss / 1e6)
        time.sleep(0.5)


def _counts(results: Path, planned: int) -> Iterator[Row]:
    times: collections.Counter[str] = collections.Counter()
    passed = 0
    with results.open() as lines:
        for row in map(json.loads, lines):
            times[row["episode_id"]] += 1
            passed += row["passed"] is True
    yield Row(f"Episodes lost, of {planned:,}", "", planned - len(times), at_most=0)
    yield Row("Episodes recorded twice", "", times.total() - len(times), at_most=0)
    yield Row("References that did not pass", "", times.total() - passed, at_most=0)


def _costs(samples: list[_Sample], planned: int) -> Iterator[Row]:
    def between(start: float, end: float) -> list[_Sample]:
        return [one for one in samples if start * planned <= one.recorded < end * planned]

    early, late = (
        statistics.median(one.driver_mb for one in between(*part))
        for part in ((0.1, 0.2), (0.9, 1))
    )
    yield Row("The driver's memory, last tenth against second", "MB", late, early, at_most=1.1)
    yield Row("Its peak, the summary included", "MB", max(one.driver_mb for one in samples))
    for name, part in {"before the kill": (0.1, 0.5), "after it": (0.5, 1)}.items():
        first, *_, last = between(*part)
        rate = (last.recorded - first.recorded) / (last.seconds - first.seconds)
        yield Row(f"Episodes a second, {name}", "/s", rate)
