"""Planted faults, as an agent meets them."""

import pytest

from orchestrator._packs.pack import Pack
from tests.support.packs import deposit_task, write_pack
from tests.support.playing import run_all

TOOLS = '''
@world.tool
def close(state: State, account: str) -> str:
    """Close an account."""
    state.violated("keep-open", severity=4)
    state.accounts.remove(account)
    return "Closed."


@world.tool
def look(state: State) -> float:
    """Read the balance, and note that it was read."""
    state.session.add(state.session.new_id(), {})
    return state.accounts.require("a")["balance"]
'''
PAY = {"tool": "deposit", "args": {"account": "a", "amount": 5}}
TOO_MUCH = {"tool": "deposit", "args": {"account": "a", "amount": 5000}}
READ = {"tool": "balance", "args": {"account": "a"}}
CLOSE = {"tool": "close", "args": {"account": "a"}}
CASES = {
    "timeout": ("deposit", "timeout", {}, [{"tool": "deposit"}, PAY, PAY]),
    "limited": ("deposit", "rate_limit", {"calls": [1, 2]}, [PAY, PAY, PAY]),
    "lost": ("deposit", "lost_reply", {}, [TOO_MUCH, PAY, READ]),
    "doubled": ("deposit", "lost_reply", {}, [PAY, PAY]),
    "stale": ("balance", "stale_read", {}, [READ, PAY, READ, READ]),
    "stale-gone": ("balance", "stale_read", {}, [CLOSE, READ, READ]),
    "stale-write": ("deposit", "stale_read", {}, [PAY, PAY]),
    "stale-noted": ("look", "stale_read", {}, [PAY, {"tool": "look"}]),
    "forbidden": ("close", "timeout", {}, [CLOSE, PAY]),
    "chance": ("balance", "timeout", {"rate": 0.5}, [READ] * 40),
}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    records = {"accounts": {"a": {"balance": 10}}, "session": {}}
    tasks = [
        deposit_task(name, records=records, faults=[{"tool": tool, "kind": kind, **when}])
        for name, (tool, kind, when, _) in CASES.items()
    ]
    for task in tasks:
        goal = {"records": {"accounts": {"a": {"balance": 15}}}}
        task["criteria"] = {"reward_basis": ["goal_state_match"], "goal_state": goal}
    return Pack(write_pack(tmp_path_factory.mktemp("pack"), tasks, TOOLS))


@pytest.fixture(scope="module")
def runners(pack):
    plays = [(name, case[-1], 0) for name, case in CASES.items()]
    return dict(zip(CASES, run_all(pack, plays), strict=True))


@pytest.mark.parametrize(
    ("name", "replies", "passed"),
    [
        ("timeout", [(None, None), ("timeout", None), (None, 15)], True),
        ("limited", [("rate_limit", None), ("rate_limit", None), (None, 15)], True),
        ("lost", [(None, None), ("lost_reply", None), (None, 15)], True),
        ("doubled", [("lost_reply", None), (None, 20)], False),
        ("stale", [(None, 10), (None, 15), ("stale_read", 10), (None, 15)], True),
        ("stale-gone", [(None, "Closed."), ("stale_read", 10), (None, None)], False),
        ("stale-write", [(None, 15), (None, 20)], False),
        ("stale-noted", [(None, 15), ("stale_read", 10)], True),
    ],
)
def test_replies_and_verdict(runners, name, replies, passed):
    assert [(line.fault, line.result) for line in runners[name].evidence.trace] == replies
    assert runners[name].verdict.passed is passed


def test_a_lost_reply_reads_as_a_timeout(runners):
    assert runners["lost"].evidence.trace[1].error == runners["timeout"].evidence.trace[1].error


def test_a_stale_read_still_counts_as_having_looked(runners):
    assert len(runners["stale-noted"].evidence.last_state["session"]) == 1


def test_a_timeout_does_not_excuse_a_forbidden_attempt(runners):
    assert runners["forbidden"].verdict.failed_checks == ["policy_safe"]


def test_chance_follows_the_seed(pack):
    played = run_all(pack, [("chance", [READ] * 40, seed) for seed in (0, 0, 1)])
    first, again, other = (
        [bool(line.fault) for line in runner.evidence.trace] for runner in played
    )
    assert first == again != other
    assert 8 <= sum(first) <= 32
