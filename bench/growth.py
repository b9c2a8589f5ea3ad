"""How pass^k grows with the trials, and what a new seed adds to `Environment.reset`."""

import itertools
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from orchestrator import Environment
from orchestrator._analysis.repeated_trials import pass_at_ks, pass_hat_ks
from orchestrator._analysis.statistics import Tally
from orchestrator._packs.generated_tasks import generated_texts
from orchestrator._packs.pack import Pack

from .measure import Row, alternate

_TASKS = 20


def measure() -> Iterator[Row]:
    many, few = alternate(lambda: _estimate(10_000), lambda: _estimate(1_000), rounds=5)
    yield Row("pass^k for every k, 10,000 trials against 1,000", "ms", many, few, at_most=12)
    with tempfile.TemporaryDirectory() as scratch:
        new, used = _resets(_pack_of_listed_tasks(Path(scratch), 2_000))
    yield Row("`reset` among 2,000 listed tasks, a new seed against a used one", "ms", new, used)
    new, used = _resets("intake")
    pack, seeds = Pack("intake"), itertools.count()
    [generating] = alternate(lambda: _generate(pack, next(seeds)), rounds=15)
    name = "What a new seed adds to intake's `reset`, against running its generator"
    yield Row(name, "ms", new - used, generating)


def _estimate(trials: int) -> float:
    tasks = [Tally(trials, trials * number // _TASKS) for number in range(_TASKS)]
    began = time.perf_counter()
    pass_hat_ks(tasks, trials)
    pass_at_ks(tasks, trials)
    return 1000 * (time.perf_counter() - began)


def _resets(pack: str | Path) -> list[float]:
    seeds = itertools.count(1)
    with Environment(pack, runtime="process") as env:

        def reset(seed: int) -> float:
            began = time.perf_counter()
            env.reset(env.tasks[0], seed=seed)
            seconds = time.perf_counter() - began
            env.score()
            return 1000 * seconds

        return alternate(lambda: reset(next(seeds)), lambda: reset(0), rounds=15)


def _generate(pack: Pack, seed: int) -> float:
    began = time.perf_counter()
    generated_texts(pack, pack.root / "generator", seed)
    return 1000 * (time.perf_counter() - began)


def _pack_of_listed_tasks(folder: Path, count: int) -> Path:
    tasks = [
        {
            "id": f"say-{number}",
            "goal": f"Say {number}.",
            "criteria": {"reward_basis": ["communicated"], "communicate": [str(number)]},
        }
        for number in range(count)
    ]
    (folder / "tasks.json").write_text(json.dumps(tasks))
    pack = {"format_version": 1, "name": "listed", "version": "1", "tasks": "tasks.json"}
    (folder / "pack.yaml").write_text(json.dumps(pack))
    return folder
