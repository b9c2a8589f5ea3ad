"""A run of any size, made by repeating the episodes of a small real one."""

import json
import random
import shutil
import subprocess
from pathlib import Path
from typing import Any

from .measure import ORCHESTRATE

_FAILING = 0.3


def play_samples(folder: Path) -> tuple[Path, Path]:
    """Intake's tasks, once passed by their references and once failed by an idle agent."""
    for agent in ("reference", "noop"):
        command = [ORCHESTRATE, "eval", "intake", "--runtime", "process", "--agent", agent]
        command += ["--out", str(folder / agent)]
        subprocess.run(command, check=True, capture_output=True)
    return folder / "reference", folder / "noop"


def repeat(passing: Path, failing: Path, out: Path, episodes: int) -> None:
    """Each episode has its own time, tokens and cost. Its evidence is a link."""
    chance = random.Random(0)
    derived = shutil.ignore_patterns("episodes", "logs", "summary.*", "report.html")
    shutil.copytree(passing, out, ignore=derived)
    (out / "episodes").mkdir()
    entries = _lines(passing / "plan.jsonl")
    results = {
        run: {result["task_id"]: result for result in _lines(run / "results.jsonl")}
        for run in (passing, failing)
    }
    with (out / "plan.jsonl").open("w") as plan, (out / "results.jsonl").open("w") as lines:
        for number in range(episodes):
            entry, trial = entries[number % len(entries)], number // len(entries) + 1
            own: dict[str, Any] = {"episode_id": f"{entry['task_id']}.{trial}", "trial": trial}
            source = failing if chance.random() < _FAILING else passing
            result = results[source][entry["task_id"]]
            print(json.dumps(entry | own), file=plan)
            print(json.dumps(result | own | _spending(chance)), file=lines)
            evidence = source.absolute() / "episodes" / result["episode_id"]
            (out / "episodes" / own["episode_id"]).symlink_to(evidence)
    manifest = json.loads((out / "manifest.json").read_text())
    manifest.update(trials=trial, planned=episodes, planned_in_all_shards=episodes)
    (out / "manifest.json").write_text(json.dumps(manifest))


def _spending(chance: random.Random) -> dict[str, Any]:
    read, written = chance.randrange(5_000, 60_000), chance.randrange(100, 3_000)
    tokens, cost = read + written, (3 * read + 15 * written) / 1e6
    usage = {
        "input_tokens": read,
        "output_tokens": written,
        "total_tokens": tokens,
        "cost_usd": cost,
        "models": ["a-model"],
        "cached_replies": 0,
        "cached_seconds": 0.0,
    }
    seconds = round(chance.uniform(5, 90), 3)
    return {"tokens": tokens, "cost_usd": cost, "seconds": seconds, "usage": {"agent": usage}}


def _lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text().splitlines()]
