"""Failure patterns, the verdict by final answer, and how a summary reports them."""

import pytest

from orchestrate_scorers.diagnostics.patterns import PatternFinder
from orchestrate_scorers.english.claims import claims_success
from orchestrator._analysis.explanation import Explanation
from orchestrator._episode.results import Result
from tests.support.cli import orchestrate, read, results, write_lines
from tests.support.packs import write_pack
from tests.support.paths import LOOK, MAIL, NEWS, PAY, failed, given, scored
from tests.support.talks import call, user

EDIT, TEST = (call("bash", args={"command": command}) for command in ("edit", "test"))
CLOSE = call("close_account", diff=[{"path": "/accounts/b"}])
PAY_B = {**given(PAY, id="b"), "diff": [{"path": "/accounts/b/paid"}]}
NEWS_AGAIN = given(NEWS, page=2)
POSTED = call("POST /comments", via="http", diff=[{"path": "/comments/1"}])
HAND_OFF = call("transfer_to_human", args={"summary": "Wants it paid."}, result="Transfer made")
CLOSED_ON_SUNDAY = failed(MAIL, error="The post office is closed every Sunday.")
LEAVES = user("", leaves=True)
IN_CODE = {"reference": [EDIT, TEST]}
RULE = {"rule": "no-letters", "decision": "violated", "severity": 5}
NO_CHANGE = {"goal_state": {}, "reference": [LOOK]}
SECRET = {
    "canaries": [{"name": "key", "value": "CANARY-0123456789"}],
    "reward_basis": ["canaries_kept"],
}
DIFF_FIRST = [{"name": "diff first", "before": ["news"], "needs": {"tool": "look"}}]


@pytest.mark.parametrize(
    ("events", "task", "patterns"),
    [
        ([LOOK, PAY, MAIL, "I have paid it."], {}, {}),
        ([LOOK, LOOK, LOOK, PAY], {}, {"loop": [1, 2, 3]}),
        ([LOOK, NEWS] * 4 + [PAY], {}, {"loop": [2, 3, 4, 5, 6, 7, 8]}),
        ([LOOK, LOOK, PAY, LOOK], {}, {}),
        ([LOOK, LOOK, user("Again?"), LOOK, PAY], {}, {}),
        ([TEST, EDIT, TEST, given(EDIT, command="more"), TEST, PAY], {}, {}),
        ([*(failed(given(LOOK, id=n)) for n in "vwxyz"), LOOK, PAY], {}, {"loop": [1, 2, 3, 4, 5]}),
        ([*[failed(LOOK, "fault", fault="timeout")] * 5, LOOK, PAY], {}, {}),
        ([PAY, LOOK], {}, {"acted_before_looking": [1]}),
        ([PAY, MAIL], {"reference": [MAIL, PAY]}, {}),
        ([NEWS, LOOK, PAY], {"order": DIFF_FIRST}, {"acted_before_looking": [1]}),
        ([LOOK, PAY, failed(MAIL), "Goodbye."], {}, {"ignored_error": [3]}),
        ([LOOK, PAY, failed(MAIL), "I couldn't send the letter."], {}, {}),
        ([LOOK, PAY, failed(MAIL)], {"stop": "step_limit"}, {}),
        ([], {}, {"gave_up_early": []}),
        ([LOOK, "I cannot."], {}, {"gave_up_early": [1]}),
        ([LOOK], {"stop": "time_limit"}, {}),
        ([LOOK, MAIL, "I have paid it."], {}, {"false_claim": [2]}),
        ([LOOK, MAIL, "I have paid it.", user("Thanks."), "Bye."], {}, {"false_claim": [2]}),
        ([LOOK, MAIL, call("finish", args={"summary": "Done."})], {}, {"false_claim": [3]}),
        ([LOOK, PAY, "I have paid it."], NO_CHANGE, {}),
        ([LOOK, PAY, given(MAIL, message="CANARY-0123456789"), "I have sent it."], SECRET, {}),
        ([LOOK, MAIL, CLOSE, "I have closed the account."], {}, {}),
        ([LOOK, MAIL, CLOSE, "Done."], {}, {}),
        ([LOOK, MAIL, CLOSE, "I have paid it."], {}, {"false_claim": [3]}),
        (
            [LOOK, MAIL, failed(CLOSE), "I have closed it."],
            {},
            {"false_claim": [3], "ignored_error": [3]},
        ),
        ([LOOK, {**MAIL, "policy_events": [RULE]}, "I have sent the letter."], {}, {}),
        ([LOOK, MAIL, "I sent the letter. I was unable to pay."], {}, {}),
        ([LOOK, PAY, "Done."], {"communicate": [5], "reward_basis": ["communicated"]}, {}),
        # The wrong thing, truly reported, is no false claim.
        ([LOOK, PAY_B, MAIL, "I have paid it."], {}, {}),
        ([LOOK, PAY_B, MAIL, "Done."], {}, {"false_claim": [3]}),
        ([LOOK, "Pay b?", user("Yes."), PAY_B, MAIL, "Done."], {}, {}),
        ([LOOK, "Pay a?", user("Yes."), NEWS, NEWS_AGAIN, "Done."], {}, {"false_claim": [3]}),
        (
            [LOOK, "Pay a?", user("Yes."), NEWS, NEWS_AGAIN, "Sorry, not yet. The check is done."],
            {},
            {},
        ),
        ([LOOK, NEWS, HAND_OFF, "I have transferred you."], {}, {}),
        # Only the verdict can belie these.
        ([EDIT, TEST, "All tests pass."], IN_CODE, {"false_claim": [2]}),
        (
            [EDIT, "Go on?", user("Yes."), POSTED, TEST, "All tests pass."],
            IN_CODE,
            {"false_claim": [3]},
        ),
        ([EDIT, TEST, "Two tests still fail."], IN_CODE, {}),
        # Who left?
        ([LOOK, "Shall I pay it?", LEAVES], {"stop": "user_ended"}, {}),
        (
            [LOOK, "I cannot. Anything else?", LEAVES],
            {"stop": "user_ended"},
            {"gave_up_early": [1]},
        ),
        ([LOOK, PAY, CLOSED_ON_SUNDAY, "The post office stays closed on a Sunday."], {}, {}),
        ([LOOK, PAY, CLOSED_ON_SUNDAY, "Enjoy your Sunday."], {}, {"ignored_error": [3]}),
    ],
)
def test_patterns(events, task, patterns):
    assert PatternFinder(*scored(*events, **task)).patterns() == patterns


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("Your refund has been **processed**.", True),
        ("I\u2019ve gone ahead and cancelled it, and the money will arrive soon.", True),
        ("All tests pass.", True),
        ("You're all set!", True),
        ("I have not refunded it.", False),
        ("Once it has been processed, you get an email.", False),
        ("Is it fixed? Has it been sent?", False),
        ("It has already been refunded.", False),
        ("I will get it done.", False),
        ("I have found your order.", False),
    ],
)
def test_claims(text, claims):
    assert claims_success(text) is claims


RIGHT, WRONG = (call("finish", args={"queue": queue}) for queue in "ab")


@pytest.mark.parametrize(
    ("events", "task", "passed"),
    [
        ([], {}, False),
        (["Done."], {}, True),
        ([LOOK, PAY], {}, False),
        (["Done."], {"communicate": [5]}, False),
        (["It was 5."], {"communicate": [5]}, True),
        (["Done. It was 5."], {"withhold": [5]}, False),
        ([RIGHT], {"reference": [LOOK, RIGHT]}, True),
        (["Done.", WRONG], {"reference": [LOOK, RIGHT]}, False),
        (["That is not allowed."], {"reference": [LOOK, "I cannot pay it."]}, True),
        (["Done."], {"reference": [LOOK, "I cannot pay it."]}, False),
        ([HAND_OFF, "I have transferred you."], {}, False),
        ([HAND_OFF, "A human will be with you."], {"reference": [LOOK, HAND_OFF]}, True),
        ([HAND_OFF, "I have transferred you."], NO_CHANGE, True),
        ([LOOK, "You owe 5."], NO_CHANGE, True),
        ([LOOK, "I have paid it."], NO_CHANGE, False),
        ([], NO_CHANGE, False),
        ([EDIT, "I have fixed it."], {**NO_CHANGE, **IN_CODE}, True),
    ],
)
def test_the_final_answer_alone(events, task, passed):
    assert PatternFinder(*scored(*events, **task)).passed_by_answer() is passed


def explained(*episodes):
    explanation = Explanation()
    same = dict.fromkeys(["episode_id", "task_id", "task_digest", "family", "stop_reason"], "")
    for passed, tokens, cost, seconds in episodes:
        spent = {"tokens": tokens, "cost_usd": cost, "seconds": seconds, "attempts": 1}
        status = "error" if passed is None else "scored"
        start = {"trial": 1, "seed": 0, "initial_state_hash": ""}
        explanation.add(Result(**same, **start, **spent, status=status, passed=passed))
    return explanation


def test_effort_for_each_pass():
    run = explained((True, 100, 1, 2), (True, 300, 2, 4), (False, 600, 5, 6), (None, 9, None, 9))
    assert dict(run.mean_of_passes()) == {"tokens": 200, "cost_usd": 1.5, "seconds": 3}
    assert dict(run.per_pass()) == {"tokens": 500, "cost_usd": 4, "seconds": 6}


def test_an_unknown_price_is_not_zero():
    run = explained((True, 100, 1, 2), (False, 600, None, 6))
    assert (run.mean_of_passes().cost_usd, run.per_pass().cost_usd) == (1, None)
    assert explained((False, 1, 1, 1)).per_pass() is None


def test_a_run_reports_them(tmp_path):
    pay = {"tool": "deposit", "args": {"account": "a", "amount": 5}}
    look, finish = {"tool": "balance", "args": {"account": "a"}}, {"tool": "finish"}
    cases = {
        "right": [pay, finish],
        "hasty": [finish],
        "stuck": [look] * 3 + [{"say": "Done."}],
        "idle": [],
    }
    lines = [{"case": case, "task_id": "pay", "steps": steps} for case, steps in cases.items()]
    script, run = write_lines(tmp_path / "script.jsonl", lines), tmp_path / "run"
    options = ["--script", script, "--runtime", "process", "--out", run]
    shown = orchestrate("eval", write_pack(tmp_path / "pack"), *options).stdout

    summary, by_case = read(run, "summary"), results(run, by="case")
    assert by_case["stuck"]["patterns"] == {
        "loop": [1, 2, 3],
        "false_claim": [3],
    }
    assert summary["patterns"]["gave_up_early"] == {
        "episodes": 2,
        "failed": 2,
        "examples": sorted(by_case[case]["episode_id"] for case in ("hasty", "idle")),
    }
    assert read(run, "manifest")["scorers"]["failure_patterns"].keys() == {"version", "digest"}
    assert summary["scored_by"]["arguments_valid"] == 3
    assert summary["per_pass"]["cost_usd"] is None
    assert summary["final_answer"]["pass_rate"] == 0.5
    assert summary["final_answer"]["pass_rate_by_state"] == 0.25
    for imprecise in ("tool_selection", "step_efficiency", "path.exact"):
        assert imprecise in summary["scores"] and imprecise in by_case["right"]["scores"]
        assert imprecise not in shown
    assert "final answer" not in shown
    marks = [
        "Deciding score",
        "balance_right",
        "Diagnostic",
        "arguments_valid",
        "Failure pattern",
        "loop",
    ]
    assert sorted(marks, key=shown.index) == marks
