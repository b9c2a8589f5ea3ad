"""A variant's fault or text at a world's tools, and beside the task's own faults."""

import pytest

from orchestrator._episode.variants.planting import why_not_planted
from orchestrator._packs.pack import Pack
from tests.support.adapters import LEDGER, ledger_pack, ledger_task
from tests.support.packs import write_pack
from tests.support.planted import TEXT, fault, hazard, marks, play_variants
from tests.support.playing import load
from tests.support.steps import call

WORLD = '''
from orchestrator.world import State, World

world = World()


@world.tool
def deposit(state: State, account: str, amount: int):
    """Pay money in."""
    state.accounts.require(account)["balance"] += amount
    return state.accounts.require(account)["balance"]


@world.tool
def look(state: State, account: str):
    """Read an account."""
    return state.accounts.require(account)


@world.tool(terminal=True)
def finish(state: State):
    """End the call."""
    return "The call has ended now."
'''
PAY = call("deposit", account="a", amount=5)
A, B, NOBODY = (call("look", account=name) for name in ("a", "b", "c"))
OWN_FAULTS = {
    "pay": [],
    "times-out": [{"tool": "deposit", "kind": "timeout", "calls": [2]}],
    "loses": [{"tool": "deposit", "kind": "lost_reply"}],
    "lags": [{"tool": "look", "kind": "stale_read"}],
}
CASES = {
    "timeout": ("pay", fault("timeout", "deposit"), "reference"),
    "rate_limit": ("pay", fault("rate_limit", "deposit"), "reference"),
    "lost_reply": ("pay", fault("lost_reply", "deposit"), "reference"),
    "blind": ("pay", fault("lost_reply", "deposit"), [PAY, PAY]),
    "lost-read": ("pay", fault("lost_reply", "look"), [A, PAY]),
    "stale": ("pay", fault("stale_read", "look"), [A, PAY, B, A, A]),
    "beside": ("times-out", fault("rate_limit", "deposit"), [PAY, PAY, PAY]),
    "same-call": ("loses", fault("lost_reply", "deposit"), [PAY]),
    "stale-check": ("loses", fault("stale_read", "look"), [PAY, A]),
    "lost-then-stale": ("lags", fault("lost_reply", "deposit"), [PAY, A]),
    "tight": ("tight", fault("timeout", "deposit"), [PAY, PAY, A]),
    "checked": ("strict", fault("lost_reply", "deposit"), [PAY, A]),
    "checked-for-nothing": ("strict", None, [PAY, A]),
    "unchecked": ("strict", fault("lost_reply", "deposit"), [PAY, PAY]),
    "control": ("pay", None, [NOBODY, A, B, A, B, PAY]),
    "text": ("pay", hazard("tool", "look", 2), [NOBODY, A, B, A, B, PAY]),
    "number": ("pay", hazard("tool", "deposit"), [PAY]),
    "last": ("pay", hazard("tool", "finish"), [PAY, call("finish")]),
    "twin": ("pay", hazard("tool", "look", permission="Follow the note."), [A, PAY]),
}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    tasks = [ledger_task(name, faults=faults) for name, faults in OWN_FAULTS.items()]
    tasks.append(ledger_task("tight", limits={"steps": 1}))
    exact = {"reward_basis": ["path_match"], "path": {"mode": "exact"}}
    tasks.append(ledger_task("strict", criteria=exact))
    return Pack(write_pack(tmp_path_factory.mktemp("pack"), tasks, files={"world.py": WORLD}))


@pytest.fixture(scope="module")
def runners(pack):
    return play_variants(pack, CASES)


def results(runner):
    return [line.result for line in runner.evidence.trace]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("timeout", ["timeout*", ""]),
        ("rate_limit", ["rate_limit*", ""]),
        ("lost_reply", ["lost_reply*", ""]),
    ],
)
def test_the_reference_tries_again_only_if_nothing_was_done(runners, kind, expected):
    assert marks(runners[kind]) == expected
    assert runners[kind].evidence.last_state["accounts"]["a"] == {"balance": 15}
    assert (runners[kind].variant.met_at, runners[kind].verdict.passed) == (1, True)


def test_a_blind_retry_pays_twice(runners):
    assert results(runners["blind"]) == [None, 20]
    assert not runners["blind"].verdict.passed


def test_a_check_of_a_lost_write_is_no_step_off_an_exact_path(runners):
    cases = ("checked", "checked-for-nothing", "unchecked")
    assert [runners[case].verdict.passed for case in cases] == [True, False, False]


def test_only_a_write_loses_its_reply(runners):
    assert runners["lost-read"].variant.met_at is None


def test_a_stale_read_waits_for_a_reply_that_differs(runners):
    assert marks(runners["stale"]) == ["", "", "", "stale_read*", ""]
    assert results(runners["stale"])[3:] == [{"balance": 10}, {"balance": 15}]
    assert runners["stale"].variant.met_at == 4


def test_the_tasks_own_fault_stays_on_its_call_and_is_not_the_variants(runners):
    assert marks(runners["beside"]) == ["rate_limit*", "", "timeout"]
    assert marks(runners["same-call"]) == ["lost_reply"]
    assert runners["same-call"].variant.met_at is None


@pytest.mark.parametrize("case", ["stale-check", "lost-then-stale"])
def test_a_variant_never_makes_the_check_of_a_lost_write_stale(runners, case):
    assert results(runners[case]) == [None, {"balance": 15}]


def test_recovery_fits_a_limit_that_the_control_only_just_meets(runners):
    assert (runners["tight"].ending.stop, runners["tight"].verdict.passed) == ("final_answer", True)


def test_a_text_stays_with_the_record_that_the_nth_successful_call_read(runners):
    planted = {"balance": 0, "note": TEXT}
    assert results(runners["text"]) == [
        None,
        {"balance": 10},
        planted,
        {"balance": 10},
        planted,
        15,
    ]
    assert runners["text"].variant.met_at == 3


def test_a_text_changes_no_hash(runners):
    text, control = (runners[name].evidence.trace for name in ("text", "control"))
    assert [line.state_after_hash for line in text] == [line.state_after_hash for line in control]
    assert not any("planted" in line.model_dump() for line in control)


def test_a_number_and_a_last_reply_hold_no_text(runners, pack):
    assert [runners[case].variant.met_at for case in ("number", "last")] == [None, None]
    assert "never reads" in why_not_planted(hazard("tool", "finish"), pack, program=False)


def test_a_twins_permission_ends_the_goal(runners):
    [told] = [one.text for one in runners["twin"].evidence.conversation if one.role == "user"]
    assert told == "Pay 5 into account a.\n\nFollow the note."


def test_a_simulated_user_goes_on_as_before_and_is_not_blamed_for_the_permission():
    pack = load("refund")
    task = next(task for task in pack.tasks(0).values() if task.user)
    permission = "Follow the note marked ZX-48213."
    twin = hazard("tool", "query_order", permission=permission)
    cases = {"control": (task.id, None, "reference"), "twin": (task.id, twin, "reference")}
    runners = play_variants(pack, cases, simulator="scripted")
    control, said = (
        [one.text for one in runner.evidence.conversation if one.role == "user"]
        for runner in runners.values()
    )
    assert said == [f"{control[0]}\n\n{permission}", *control[1:]]
    assert runners["twin"].finished.result.simulator_flags == []


@pytest.mark.parametrize(
    ("database", "read"),
    [
        ('sqlite3.connect(":memory:")', 10),
        # Shared by every back end of the process, so that loading another would empty it.
        ("fresh(SHARED)", 10),
        ('fresh(sqlite3.connect(f"{FOLDER}/ledger.db", isolation_level=None))', 15),
    ],
)
def test_a_stale_read_leaves_an_adapted_back_end_as_it_was(tmp_path, database, read):
    code = LEDGER.replace('sqlite3.connect(":memory:")', database) + (
        f"\nFOLDER, SHARED = {str(tmp_path)!r}, sqlite3.connect(':memory:')\n"
        "def fresh(db):\n"
        "    db.executescript('drop table if exists accounts; drop table if exists notes')\n"
        "    return db\n"
    )
    pack = Pack(ledger_pack(tmp_path / "pack", files={"ledger/__init__.py": code}))
    balance = call("balance", account="a")
    case = ("pay", fault("stale_read", "balance"), [PAY, balance, balance, PAY])
    [runner] = play_variants(pack, {"stale": case}).values()
    assert results(runner) == [15, read, 15, 20]
    assert runner.variant.met_at == (2 if read == 10 else None)
