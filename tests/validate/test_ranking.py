"""How findings are grouped, ordered and saved, and which of them make a task unsound."""

import json

import pytest

from orchestrator._validate.validate import validate
from tests.support.cli import orchestrate
from tests.support.packs import deposit_task, write_pack

NEAR = {"records": {"accounts": {"a": {"balance": {"$one_of": [14, 15]}}}}}
LAX = {"reward_basis": ["goal_state_match"], "goal_state": NEAR}
ANYTHING = {"reward_basis": ["goal_state_match"], "goal_state": {"ignore": ["accounts"]}}
TASKS = [
    *(deposit_task(f"near-{n}", criteria=LAX) for n in range(1, 6)),
    deposit_task("broken", criteria={"reward_basis": ["balance_right"], "balance": 99}),
    deposit_task("idle", criteria=ANYTHING),
]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    pack = write_pack(tmp_path_factory.mktemp("ranking") / "pack", TASKS)
    command = ["validate", pack, "--runtime", "process", "--out", "audit.json"]
    text = orchestrate(*command, expect=1, cwd=pack.parent).stdout
    return " ".join(text.split()), json.loads((pack.parent / "audit.json").read_text())


def test_the_gravest_come_first_and_each_task_keeps_its_entry(audited):
    assert [(f["task_id"], f["check"], f["unsound"]) for f in audited[1]["findings"]] == [
        ("idle", "noop", True),
        ("broken", "reference", True),
        *((f"near-{n}", "mutant", False) for n in range(1, 6)),
    ]


def test_one_weakness_of_many_tasks_is_one_group(audited):
    text, audit = audited
    near = [f"near-{n}" for n in range(1, 6)]
    assert [group["tasks"] for group in audit["groups"]] == [["idle"], ["broken"], near]
    entry = f"mutant: It still passes with a wrong deposit.amount. In 5 tasks: {', '.join(near)}"
    parts = ["Unsound: 2 tasks", "noop:", "reference:", "Lesser flaws: 5 tasks", entry]
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)
    assert text.count("audit.free_arguments") == 1 and "--audit audit.json" in text


@pytest.mark.parametrize(("waived", "checks"), [("leak", {"noop"}), ("noop", {"mutant"})])
def test_mutants_of_a_task_that_needs_no_work_are_listed_only_if_that_is_waived(
    tmp_path, waived, checks
):
    task = deposit_task(criteria={"reward_basis": ["balance_right"], "balance": 10})
    scorers = """
    from orchestrator.scorers import Score, scorer

    @scorer(version="1", reads="balance")
    def balance_right(evidence, least: float):
        balance = evidence.last_state["accounts"]["a"]["balance"]
        return Score(value=balance >= least and not evidence.said())
    """
    waivers = {"waivers": [{"check": waived, "reason": "Known."}]}
    pack = write_pack(tmp_path, [task], files={"scorers.py": scorers}, audit=waivers)
    audit = validate(str(pack), runtime="process")
    assert {finding.check for finding in audit.findings} == checks
    assert audit.mutants.survived >= 3


def test_a_task_that_repeats_anothers_work_replays_only_what_was_found_there(tmp_path):
    strict = {"reward_basis": ["balance_right"], "balance": 15}
    tasks = [
        deposit_task("pay", criteria=LAX),
        deposit_task("pay+lax", criteria=LAX),
        deposit_task("pay+strict", criteria=strict),
        deposit_task("pay+idle", criteria=ANYTHING),
        deposit_task("pay+other", 7),
    ]
    pack = write_pack(tmp_path, tasks, figures={"all": {"id_separator": "+"}})
    audit = validate(str(pack), runtime="process")
    assert [(f.task_id, f.check) for f in audit.findings] == [
        ("pay+idle", "noop"),
        ("pay", "mutant"),
        ("pay+lax", "mutant"),
    ]
    assert [one.task_id for one in audit.unchecked] == ["pay+lax", "pay+strict", "pay+idle"]
