"""From any step, the recorded agent gives the original hashes, whatever form it takes."""

import pytest

from orchestrate_scorers import workspace
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate
from tests.support.forking import RECORDING, REFERENCE, forker, function_of, hashes

PACKS = ["airline", "banking", "intake", "refund", "student-aid", "telecom"]
SHELL_PACKS = ["code-review", "code-security"]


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
@pytest.mark.parametrize("pack", PACKS + SHELL_PACKS)
def test_in_containers(pack, tmp_path):
    longest = max(Pack(pack).tasks(0).values(), key=lambda task: len(task.reference))
    orchestrate("eval", pack, "--tasks", longest.id, "--out", tmp_path)
    assert check_every_step(tmp_path, lambda _, ways: ways) >= 24
