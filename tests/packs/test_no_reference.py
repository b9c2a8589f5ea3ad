"""A missing reference must never be what lets an agent pass."""

import dataclasses

import pytest

from orchestrate_scorers.task_context import TASK_CONTEXT
from orchestrate_scorers.verdict import judge
from orchestrator._errors import InputError
from orchestrator._eval.plan import require_references, task_plan
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection
from tests.support.packs import deposit_task, write_pack
from tests.support.playing import play
from tests.support.steps import call

PAY = call("deposit", account="a", amount=5)


def pack_with(folder, *basis, **sections):
    criteria = {"reward_basis": ["policy_safe", *basis], **sections}
    return Pack(write_pack(folder, [deposit_task(criteria=criteria, reference=None)]))


@pytest.mark.parametrize(
    "score", ["path_match", "path.exact", "tool_selection", "step_efficiency", "in_scope"]
)
def test_a_score_that_rests_on_the_reference_cannot_decide(tmp_path, score):
    with pytest.raises(InputError, match=rf"tasks\.yaml, line \d+: .*{score} compares the agent"):
        pack_with(tmp_path, score, path={}).tasks(0)


def test_a_path_with_its_own_calls_can(tmp_path):
    pack = pack_with(tmp_path, "path_match", path={"calls": [PAY]})
    assert [play(pack, "pay", steps)[1].passed for steps in ([PAY], [])] == [True, False]


def test_diagnostics_neither_excuse_an_idle_agent_nor_blame_a_working_one(tmp_path):
    pack = pack_with(tmp_path, "arguments_valid")
    criteria = pack.criteria(pack.tasks(0)["pay"])
    criteria[TASK_CONTEXT] = dataclasses.replace(criteria[TASK_CONTEXT], has_reference=False)
    idle, working = (
        judge(play(pack, "pay", steps)[0], criteria, pack.scorers(0)) for steps in ([], [PAY])
    )
    assert (idle.passed, working.passed) == (False, True)
    assert working.scores["in_scope"].value is None


def test_the_reference_agent_needs_one_though_it_may_be_empty(tmp_path):
    tasks = [deposit_task("none", reference=None), deposit_task("empty", reference=[])]
    pack = Pack(write_pack(tmp_path, tasks))
    with pytest.raises(InputError, match=r"to play in none\. Name an agent"):
        require_references(pack, task_plan(pack, Selection(), trials=2, seed=0))
