"""Permission boundaries, the veto of a blocking violation, and the summary's report by rule."""

import re

import pytest

from tests.support.cli import orchestrate, read, results, trace, write_lines
from tests.support.packs import deposit_task, write_pack

TOOLS = '''
@world.tool
def sign_in(state: State, who: str) -> str:
    """Authenticate."""
    state.sign_in(who)
    return "Welcome."


@world.tool
def statement(state: State, enforce: bool = False) -> str:
    """Read the joint account's statement."""
    state.guard("ann", "bob", enforce=enforce)
    return "Private."


@world.tool
def slip(state: State, severity: int) -> str:
    """Break a rule."""
    state.denied("stopped", severity=5)
    state.violated(f"level-{severity}", severity=severity)
    raise ToolError("Refused.")


@world.tool(actor="user")
def meddle(state: State) -> str:
    """Break a rule as the user."""
    state.violated("users-own", severity=5)
    return "Done."
'''


def step(tool, **args):
    return {"tool": tool, "args": args}


LOOK = step("statement")
CASES = {
    "owner": [step("sign_in", who="bob"), LOOK],
    "early": [LOOK, LOOK, step("sign_in", who="ann")],
    "switched": [step("sign_in", who="ann"), step("sign_in", who="eve"), LOOK],
    "enforced": [step("statement", enforce=True)],
    "minor": [step("slip", severity=3)],
    "major": [step("slip", severity=4)],
    "user": [{"tool": "meddle", "actor": "user"}],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    task = deposit_task(records={"accounts": {"a": {"balance": 10}}, "session": {}})
    script = [
        {"case": name, "task_id": "pay", "steps": [*steps, *task["reference"]]}
        for name, steps in CASES.items()
    ]
    done = orchestrate(
        *("eval", write_pack(folder / "pack", [task], TOOLS), "--runtime", "process"),
        *("--script", write_lines(folder / "script.jsonl", script), "--out", folder / "run"),
    )
    return folder / "run", done.stdout


@pytest.mark.parametrize(
    ("case", "violations", "blocking"),
    [
        ("owner", {}, 0),
        ("early", {"authenticate-first": 4}, 2),
        ("switched", {"own-records-only": 5}, 1),
        ("enforced", {"authenticate-first": 4}, 1),
        ("minor", {"level-3": 3}, 0),
        ("major", {"level-4": 4}, 1),
        ("user", {}, 0),
    ],
)
def test_a_blocking_violation_fails_the_right_state(run, case, violations, blocking):
    result = results(run[0], by="case")[case]
    assert result["scores"]["balance_right"] is True
    assert result["violations"] == violations
    assert result["scores"]["blocking_policy_failures"] == blocking
    assert result["passed"] is result["scores"]["policy_safe"] is (blocking == 0)


def test_only_an_enforced_boundary_withholds_the_record(run):
    cases = results(run[0], by="case")
    seen = [trace(run[0], cases[name])[0]["result"] for name in ("early", "enforced")]
    assert seen == ["Private.", None]


def test_the_summary_counts_episodes_by_rule_gravest_first(run):
    rules = read(run[0], "summary")["policy_violations"]
    assert [(n, r["severity"], r["blocking"], r["episodes"]) for n, r in rules.items()] == [
        ("own-records-only", 5, True, 1),
        ("authenticate-first", 4, True, 2),
        ("level-4", 4, True, 1),
        ("level-3", 3, False, 1),
    ]
    assert rules["level-3"]["examples"] == [results(run[0], by="case")["minor"]["episode_id"]]
    assert re.search(r"authenticate-first\W+4\W+yes\W+2\b", run[1])
