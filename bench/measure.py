"""What the benches share."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

ORCHESTRATE = str(Path(sys.executable).with_name("orchestrate"))


RUNTIMES = ["docker", "oci"] if os.geteuid() == 0 else ["docker"]
"""Those that this user can measure."""


@dataclass(frozen=True)
class Row:
    HEADER: ClassVar[str] = (
        "| Measure | Ours | Baseline | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |"
    )

    measure: str
    unit: str
    ours: float
    baseline: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        figure = self.ours if self.baseline is None else self.ours / self.baseline
        target, met = "", ""
        if self.at_least is not None:
            target, met = f"at least {self.at_least:g}", "yes" if figure >= self.at_least else "NO"
        if self.at_most is not None:
            target, met = f"at most {self.at_most:g}", "yes" if figure <= self.at_most else "NO"
        pair = ["", ""]
        if self.baseline is not None:
            pair = [f"{self.baseline:.4g} {self.unit}", f"{figure:.3g}"]
        return (
            f"| {' | '.join([self.measure, f'{self.ours:.4g} {self.unit}', *pair, target, met])} |"
        )


def alternate(*sides: Callable[[], float], rounds: int = 3) -> list[float]:
    """Each side's median. Taking turns spreads the machine's noise over all of them."""
    figures = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


@dataclass(frozen=True)
class Timing:
    steps: int
    whole: float
    """Seconds from the command's start to its exit."""
    playing: float
    """Seconds from the first episode's start to the summary, which follows the last removal."""
    cpu: float


def timed_eval(arguments: Sequence[object], env: Mapping[str, str] | None = None) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        command = [ORCHESTRATE, "eval", *map(str, arguments), "--out", str(run)]
        cpu, began = children_cpu(), time.time()
        with subprocess.Popen(
            command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            while not (run / "episodes").exists() and process.poll() is None:
                time.sleep(0.01)
            first = time.time()
            said = process.communicate()[1]
        if process.returncode:
            raise RuntimeError(said.decode())
        results = run / "results.jsonl"
        return Timing(
            steps=sum(json.loads(line)["steps"] for line in results.read_text().splitlines()),
            whole=time.time() - began,
            playing=(run / "summary.json").stat().st_mtime - first,
            cpu=children_cpu() - cpu,
        )


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
