"""Real models' conversations, from τ²-bench's result files, as `eval --script` leaves them.

Retail's are played in the built-in world. Airline's are played in τ²'s own code, which takes
minutes, so only slow tests may ask for them.
"""

import dataclasses
import functools
import json
import os
import tempfile
from pathlib import Path

import pytest

from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.task_context import Call, TaskContext
from orchestrator._files import cache
from orchestrator._importers.tau2 import conversion
from orchestrator._importers.tau2.format import SourceTask
from orchestrator._packs.format.user import User
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate, shared
from tests.support.tau2_source import imported

DOMAINS = ("retail", "airline")
EACH_DOMAIN = ["retail", pytest.param("airline", marks=pytest.mark.slow)]

if "TESTS_SCRATCH" not in os.environ:  # A table is being printed, outside pytest.
    _SCRATCH = tempfile.TemporaryDirectory()
    os.environ["TESTS_SCRATCH"] = _SCRATCH.name


@dataclasses.dataclass(frozen=True)
class Transcript:
    """One simulation. Its gold actions are those of its own file, by which τ² scored it."""

    name: str
    """The file and the task, as in `retail-gpt-4.1/5`."""
    evidence: Evidence
    context: TaskContext
    user: User
    reward: float
    db_match: bool
    simulation: dict

    @property
    def passed(self):
        return self.reward == 1


def transcripts(*domains):
    """Those of these domains (80 of retail, 150 of airline), or of both."""
    return [one for domain in domains or DOMAINS for one in _of_domain(domain)]


def transcript(name):
    [found] = (one for one in transcripts(name.split("-")[0]) if one.name == name)
    return found


def files_of(domain):
    return sorted(shared("tau2/real").glob(f"{domain}-*.json"))


def played(file):
    """The folder of its run. All of a run's tests share it; do not change it."""
    run = Path(os.environ["TESTS_SCRATCH"], f"played-{file.stem}")
    with cache.held(run):
        if not (run / "summary.json").exists():
            pack = _pack(file.name.split("-")[0])
            orchestrate("eval", pack, "--script", file, "--runtime", "process", "--out", run)
    return run


def read_run(folder, file):
    run, results = RunFolder(folder), json.loads(file.read_text())
    pack = run.pack()
    tasks = {task["id"]: SourceTask.model_validate(task) for task in results["tasks"]}
    episodes = {result.case: result for result in run.results()}
    for simulation in results["simulations"]:
        task, reward = tasks[simulation["task_id"]], simulation["reward_info"]
        criteria = task.evaluation_criteria
        yield Transcript(
            name=f"{file.stem}/{task.id}",
            evidence=run.evidence(episodes[simulation["id"]]),
            context=dataclasses.replace(
                pack.context(pack.tasks(0)[task.id]),
                calls=[Call(one.name, one.arguments) for one in criteria.actions or []],
                words=["; ".join(criteria.communicate_info) + "."]
                * bool(criteria.communicate_info),
            ),
            user=User(instructions=conversion._instructions(task.user_scenario)),
            reward=reward["reward"],
            db_match=(reward["db_check"] or {}).get("db_match", False),
            simulation=simulation,
        )


def _pack(domain):
    if domain != "retail":
        return imported(domain)[0]
    pack = Path(os.environ["TESTS_SCRATCH"], "built-in-retail")
    with cache.held(pack):
        if not pack.exists():
            orchestrate("import", "tau2", shared("tau2/retail"), "--out", pack)
    return pack


@functools.cache
def _of_domain(domain):
    return [one for file in files_of(domain) for one in read_run(played(file), file)]
