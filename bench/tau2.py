"""An airline episode's own cost at --parallel 8, beside τ²'s for the same calls and its evaluation."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator._importers.tau2.from_source.checkout import Checkout
from orchestrator._importers.tau2.from_source.importer import import_from_source
from orchestrator._packs.format.dependencies import Dependencies
from orchestrator._packs.host_packages import host_packages
from tests.support import tau2_source

from .measure import Row, alternate, timed_eval

_EPISODES = 24
_PARALLEL = 8
_CALLS = 10
_TAU2_NEEDS = [
    *("addict", "deepdiff", "docstring-parser", "httpx", "litellm>=1.80.15,<1.82.7", "loguru"),
    *("numpy", "pandas", "psutil", "python-dotenv", "PyYAML", "requests", "rich", "tabulate"),
    *("tenacity", "toml"),
]


def measure() -> Iterator[Row]:
    """BENCH_TAU2 names a checkout, in place of the wheel that the tests use."""
    source = Path(os.environ.get("BENCH_TAU2") or tau2_source.source())
    with tempfile.TemporaryDirectory() as scratch:
        pack, script = Path(scratch, "pack"), Path(scratch, "script.jsonl")
        import_from_source(Path("airline"), source, pack)
        script.write_text("".join(json.dumps(case) + "\n" for case in _cases(pack)))
        timed_eval([pack, "--limit", 1])  # Builds the image.

        def ours() -> float:
            timing = timed_eval([pack, "--script", script, "--parallel", _PARALLEL])
            if timing.steps != _EPISODES * _CALLS:
                raise RuntimeError(f"{timing.steps} calls were made")
            return 1000 * timing.playing / _EPISODES

        milliseconds, threads, processes = alternate(
            ours,
            lambda: _tau2s_milliseconds(source, script, "threads"),
            lambda: _tau2s_milliseconds(source, script, "processes"),
            rounds=1,  # τ²'s side takes minutes.
        )
    yield Row("An airline episode, against τ² on 8 threads", "ms", milliseconds, threads, at_most=1)
    yield Row("The same, against τ² in 8 processes", "ms", milliseconds, processes)


def _cases(pack: Path) -> list[dict[str, Any]]:
    """Each task's gold calls, after as many reads as make ten, of which one is a search."""
    state = json.loads((pack / "state.json").read_text())
    tasks = json.loads((pack / "tasks.json").read_text())
    cases = []
    for task, booking in zip(tasks[:_EPISODES], state["reservations"].values(), strict=False):
        route = {name: booking["flights"][0][name] for name in ("origin", "destination", "date")}
        user = {"tool": "get_user_details", "args": {"user_id": booking["user_id"]}}
        read = {
            "tool": "get_reservation_details",
            "args": {"reservation_id": booking["reservation_id"]},
        }
        gold = [step for step in task["reference"] if "tool" in step][-(_CALLS - 2) :]
        reads = [user, *[read] * (_CALLS - 2 - len(gold))]
        steps = [*reads, {"tool": "search_direct_flight", "args": route}, *gold]
        cases.append({"task_id": task["id"], "steps": steps})
    return cases


def _tau2s_milliseconds(source: Path, script: Path, workers: str) -> float:
    path = [Checkout(source).package.parent, host_packages(Dependencies(packages=_TAU2_NEEDS))]
    variables = {
        "PYTHONPATH": os.pathsep.join(map(str, path)),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    program = Path(__file__).with_name("plain_tau2.py")
    done = subprocess.run(
        [sys.executable, "-SBP", program, script, workers, str(_PARALLEL)],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return 1000 * float(done.stdout.split()[-1]) / _EPISODES
