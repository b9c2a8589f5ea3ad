"""What it costs to score 1,000 episodes again, against only reading their evidence."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .made_run import play_samples, repeat
from .measure import ORCHESTRATE, Row, alternate


def measure(episodes: int = 1_000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        repeat(*play_samples(Path(scratch)), run, episodes)
        sides = alternate(lambda: _rescore(run), lambda: _parse(run), rounds=5)
    yield Row(
        f"`rescore` of {episodes:,} episodes, against parsing their evidence once", "s", *sides
    )


def _rescore(run: Path) -> float:
    out, began = run.with_name("rescored"), time.monotonic()
    subprocess.run([ORCHESTRATE, "rescore", run, "--out", out], check=True, capture_output=True)
    seconds = time.monotonic() - began
    shutil.rmtree(out)
    return seconds


def _parse(run: Path) -> float:
    began = time.monotonic()
    for episode in (run / "episodes").iterdir():
        json.loads((episode / "evidence.json").read_text())
        for line in (episode / "trace.jsonl").read_text().splitlines():
            json.loads(line)
    return time.monotonic() - began
