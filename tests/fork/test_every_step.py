"""From any step, the recorded agent gives the original hashes, whatever form it takes."""

import itertools

import pytest

from orchestrate_scorers import workspace
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate, write_lines
from tests.support.forking import RECORDING, REFERENCE, forker, function_of, hashes

PACKS = ["airline", "banking", "intake", "refund", "student-aid", "telecom"]
IN_CONTAINERS = {
    "banking": "corrected_amount-01",
    "telecom": "airplane",
    "code-review": "accounts-01",
    "code-security": "median",
}


def remaining(reference, trace, step):
    """The reference's steps from the agent's call at this step, or else from its next one."""
    made = sum(line.actor == "agent" and not line.via for line in trace[: step - 1])
    places = [place for place, one in enumerate(reference) if one.tool]
    if step > len(trace):
        return []
    if trace[step - 1].actor == "agent":
        return reference[places[made] :]
    return None


def check_every_step(run, ways):
    """Returns how many forks were played."""
    folder, played = RunFolder(run), 0
    pack = folder.pack()
    with forker(run) as fork:
        for result in folder.results():
            task = pack.tasks(result.seed)[result.task_id]
            was = folder.unmasked_evidence(result, task_masker(pack, task))
            for step in range(1, len(was.trace) + 2):
                rest = remaining(task.reference, was.trace, step)
                agents = {
                    "reference": REFERENCE,
                    "recording": RECORDING,
                    "script": task.reference,
                    "function": function_of(task.reference),
                    "rest of script": rest,
                    "rest of function": None if rest is None else function_of(rest),
                }
                for way in ways(step, list(agents)):
                    if agents[way] is None:
                        continue
                    runner, where = fork(result.episode_id, step, agents[way]), (task.id, step, way)
                    now = runner.evidence
                    assert now, (where, runner.ending)
                    assert hashes(now.trace) == hashes(was.trace), where
                    assert now.conversation == was.conversation, where
                    files = now.last_files and workspace.digest(now.last_files)
                    assert files == result.workspace_digest, where
                    assert runner.verdict.passed, where
                    played += 1
    return played


def test_a_conversation_in_which_the_user_acts(tmp_path):
    orchestrate("eval", "telecom", "--tasks", "airplane", "--runtime", "process", "--out", tmp_path)
    assert check_every_step(tmp_path, lambda step, ways: ways[step % 2 :: 2]) >= 12


@pytest.mark.slow
@pytest.mark.parametrize("pack", IN_CONTAINERS)
@pytest.mark.parametrize("half", [0, 1])
def test_in_containers(pack, half, tmp_path):
    orchestrate("eval", pack, "--tasks", IN_CONTAINERS[pack], "--out", tmp_path)
    played = check_every_step(tmp_path, lambda _, ways: ways[half::2])
    print(f"{pack}: {played} forks")
    assert played >= 12


def mutants(task):
    """The reference with one call dropped, or replaced by a call to no tool."""
    steps = [step.model_dump(exclude_defaults=True) for step in task.reference]
    for place in (place for place, step in enumerate(steps) if "tool" in step):
        for name, instead in (("dropped", []), ("wrong", [{"tool": "no_such_tool"}])):
            yield f"{name} {place}", [*steps[:place], *instead, *steps[place + 1 :]]


@pytest.mark.slow
@pytest.mark.parametrize("pack", PACKS)
def test_a_corrected_agent_passes_from_the_step_of_the_mistake(pack, tmp_path):
    tasks = list(Pack(pack).tasks(0).values())
    tasks = {task.id: task for task in tasks[:: len(tasks) // 2][:2]}
    lines = [
        {"task_id": task.id, "case": case, "steps": steps}
        for task in tasks.values()
        for case, steps in [("sound", [s.model_dump() for s in task.reference]), *mutants(task)]
    ]
    script, run = write_lines(tmp_path / "script.jsonl", lines), tmp_path / "run"
    orchestrate("eval", pack, "--script", script, "--runtime", "process", "--out", run)
    folder, still_failing = RunFolder(run), []
    failures = [result for result in folder.results() if not result.passed]
    with forker(run) as fork:
        for result in failures:
            made, right = (
                [(line.tool, line.args) for line in folder.trace(name)]
                for name in (result.episode_id, f"{result.task_id}.1")
            )
            pairs = enumerate(itertools.zip_longest(made, right), 1)
            step = next(step for step, (one, other) in pairs if one != other)
            steps = tasks[result.task_id].reference
            for way, agent in enumerate([REFERENCE, steps, function_of(steps)]):
                if not fork(result.episode_id, step, agent).verdict.passed:
                    still_failing.append((result.task_id, result.case, step, way))
    print(f"{pack}: {len(failures)} failures forked")
    assert failures
    assert not still_failing
