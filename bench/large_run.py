"""What it costs to read a run of 100,000 episodes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from orchestrator._store.kept_figures import KEPT_FIGURES

from .made_run import play_samples, repeat
from .measure import ORCHESTRATE, Row, alternate

_MOST_MEGABYTES = 300


def measure(episodes: int = 100_000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        run, size = Path(scratch, "run"), f"{episodes:,} episodes"
        repeat(*play_samples(Path(scratch)), run, episodes)
        # It also keeps the run's figures, as the command that finishes a run does.
        yield Row(f"`report` of {size}", "MB", _cost("report", run)[1], at_most=_MOST_MEGABYTES)
        sheet = _cost("export", run, "--format", "csv")
        yield Row(f"CSV export of {size}", "MB", sheet[1], at_most=_MOST_MEGABYTES)

        def against_parsing(name: str, *arguments: str, target: float | None = None) -> Row:
            ours, parsing = alternate(
                lambda: _cost("show", run, *arguments)[0], lambda: _parse(run)
            )
            return Row(
                f"{name}, against parsing results.jsonl once", "s", ours, parsing, at_most=target
            )

        yield against_parsing(f"`show` of {size}", target=2)
        yield against_parsing("`show` of one of them", "complete-01.2")
        (run / KEPT_FIGURES).unlink()
        yield against_parsing("`show` with no kept figures, as of a run in progress")


def _cost(*arguments: object) -> tuple[float, float]:
    """A whole command's seconds and peak megabytes."""
    command, began = [ORCHESTRATE, *map(str, arguments)], time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.monotonic() - began, usage.ru_maxrss * unit / 1e6


def _parse(run: Path) -> float:
    began = time.monotonic()
    with (run / "results.jsonl").open() as lines:
        for line in lines:
            json.loads(line)
    return time.monotonic() - began
