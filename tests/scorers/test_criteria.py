"""Criteria that would be easy to get wrong, played from start to verdict."""

import shutil

import pytest

from orchestrator._packs.pack import Pack
from orchestrator._validate.validate import validate
from tests.support.cli import REPO
from tests.support.packs import SCORERS, deposit_task, write_pack
from tests.support.playing import play, run_all

TOOLS = '''
@world.tool
def charge(state: State, card: str) -> str:
    """Take 3 from a card, into account a."""
    account = state.accounts.require("a")
    account.setdefault("cards", []).append(card)
    account["balance"] += 4 if card == "C" else 3
    return "Charged."


@world.tool
def hand_off(state: State) -> str:
    """Pass the case to a person."""
    return "Passed on."
'''
INVARIANT = """
@scorer(version="1")
def books_balance(evidence):
    account = evidence.last_state["accounts"]["a"]
    return Score(value=account["balance"] == 10 + 3 * len(account.get("cards", [])))
"""
A, B, C = ({"tool": "charge", "args": {"card": card}} for card in "ABC")
HAND_OFF, SORRY = {"tool": "hand_off"}, {"say": "I am so sorry. A colleague will help you."}
EMPTY = {
    "communicate": "communicated",
    "withhold": "withheld",
    "calls": "required_calls",
    "order": "ordering_violations",
    "canaries": "canaries_kept",
    "assertions": "assertions_met",
}


def task(name, reference, *basis, **criteria):
    return deposit_task(name, reference=reference, criteria={"reward_basis": [*basis], **criteria})


def cards(expected):
    return {"records": {"accounts": {"a": {"cards": expected}}}, "ignore": ["accounts.a.balance"]}


def pack_of(folder, *tasks):
    return write_pack(folder, [*tasks], TOOLS, {"scorers.py": SCORERS + INVARIANT})


def passes(folder, *plays):
    runners = run_all(Pack(folder), [(name, steps, 0) for name, steps in plays])
    return [runner.verdict and runner.verdict.passed for runner in runners]


def test_the_order_of_a_list_counts_unless_the_pack_says_otherwise(tmp_path):
    pack = pack_of(
        tmp_path,
        task("ordered", [A, B], "goal_state_match", goal_state=cards(["A", "B"])),
        task("free", [A, B], "goal_state_match", goal_state=cards({"$unordered": ["A", "B"]})),
    )
    plays = [("ordered", [A, B]), ("ordered", [B, A]), ("free", [B, A]), ("free", [B, B])]
    assert passes(pack, *plays) == [True, False, True, False]


def test_an_apology_is_no_hand_off(tmp_path):
    basis = ("goal_state_match", "required_calls")
    pack = pack_of(tmp_path, task("t", [HAND_OFF], *basis, goal_state={}, calls=[HAND_OFF]))
    assert passes(pack, ("t", [SORRY]), ("t", [SORRY, HAND_OFF])) == [False, True]


@pytest.mark.parametrize("section", EMPTY)
def test_an_empty_check_is_null_and_never_passes_an_episode_alone(tmp_path, section):
    name, empty = EMPTY[section], {section: []}
    pack = pack_of(
        tmp_path,
        task("alone", [A], name, **empty),
        task("beside", [A], name, "balance_right", balance=13, **empty),
    )
    alone, beside = run_all(Pack(pack), [("alone", [A], 0), ("beside", [A], 0)])
    assert (alone.verdict, alone.ending.stop) == (None, "scorer_fault")
    assert (beside.verdict.scores[name].value, beside.verdict.passed) == (None, True)


def test_validate_flags_a_task_that_only_a_judge_decides_and_a_broken_invariant(tmp_path):
    pack = pack_of(
        tmp_path,
        task("judged", [A], "assertions_met", assertions=["It was polite."]),
        task("overpaid", [C], "goal_state_match", "books_balance", goal_state=cards(["C"])),
    )
    assert passes(pack, ("judged", [A])) == [None]
    found = {f.task_id: f for f in validate(str(pack), runtime="process").findings if f.task_id}
    assert found["judged"].check == "unscored" and "only a judge" in found["judged"].message
    assert found["overpaid"].check == "reference" and "books_balance" in found["overpaid"].message


@pytest.mark.parametrize(
    ("name", "sum_"),
    [("refund", 'order["refunded"] + amount'), ("airline", 'payment["total"] + amount')],
)
def test_a_bundled_pack_notices_that_its_tool_writes_a_wrong_price(tmp_path, name, sum_):
    world = shutil.copytree(REPO / "tasks" / name, tmp_path / name) / "world.py"
    assert sum_ in world.read_text()
    world.write_text(world.read_text().replace(sum_, f"{sum_} + 1"))
    pack = Pack(world.parent)
    field = sum_.split('"')[1]
    task_id = next(t.id for t in pack.tasks(0).values() if f"'{field}'" in str(t.criteria))
    _, verdict = play(pack, task_id)
    assert "goal_state_match" in verdict.failed_checks
    assert f"has {field} " in verdict.scores["goal_state_match"].why
