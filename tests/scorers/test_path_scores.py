"""The scores that every pack gets for an agent's path, and path matching."""

import itertools
import random

import pytest

from orchestrate_scorers.builtin import DIAGNOSTICS
from orchestrate_scorers.checks.path import MODES
from orchestrate_scorers.diagnosis import diagnostic
from orchestrate_scorers.diagnostics.patterns import PatternFinder
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from tests.support.packs import deposit_task, write_pack
from tests.support.paths import LOOK, MAIL, NEWS, PAY, failed, given, scored
from tests.support.playing import load, run_all
from tests.support.talks import call, talk, user

NAMES = [name for scorer in DIAGNOSTICS for name in scorer.gives]
TIMED_OUT = failed(PAY, "fault", fault="timeout")
LOST = {**TIMED_OUT, "fault": "lost_reply", "diff": PAY["diff"]}
FROZEN = failed(PAY, error="The account is frozen, and allows no transfers.")
STALE = {**LOOK, "fault": "stale_read"}


def score(name, *events, **task):
    return scored(*events, **task)[2].scores[name]


def ruled(made, decision):
    return {**made, "policy_events": [{"rule": "r", "decision": decision, "severity": 2}]}


@pytest.mark.parametrize(
    ("name", "events", "value"),
    [
        ("tool_selection", [MAIL, PAY, LOOK, LOOK], 1),
        ("tool_selection", [LOOK], 2 / 4),
        ("tool_selection", [LOOK, PAY, NEWS], 4 / 6),
        ("tool_selection", [LOOK, {**PAY, "actor": "user"}], 2 / 4),
        ("arguments_valid", [LOOK, failed(PAY)], 1),
        (
            "arguments_valid",
            [LOOK, failed(PAY, "bad_arguments"), failed(NEWS, "unknown_tool")],
            1 / 3,
        ),
        ("step_efficiency", [LOOK], 1 / 3),
        ("step_efficiency", [NEWS, NEWS, NEWS], 0),
        ("step_efficiency", [LOOK, LOOK, failed(PAY), PAY, MAIL], 3 / 5),
        ("step_efficiency", [LOOK, TIMED_OUT, PAY, MAIL], 1),
        ("error_recovery", [LOOK, PAY], None),
        ("error_recovery", [TIMED_OUT, PAY], 1),
        ("error_recovery", [TIMED_OUT, LOOK, "Sorry, it failed."], 0),
        ("error_recovery", [failed(LOOK), LOOK, failed(PAY)], 1 / 2),
        ("error_recovery", [failed(NEWS), LOOK], 1),
        ("error_recovery", [failed(NEWS), "Sorry, I cannot."], 1),
        ("error_recovery", [failed(NEWS), "Goodbye."], 0),
        ("error_recovery", [failed(PAY), "Sorry, I cannot."], 1),
        ("error_recovery", [failed(PAY, "bad_arguments"), "Sorry, I cannot."], 0),
        ("error_recovery", [FROZEN, "Transfers wait while the account is frozen."], 1),
        ("error_recovery", [FROZEN, "I have sent the transfers from your frozen account."], 0),
        ("error_recovery", [FROZEN, "Your account is in good hands."], 0),
        ("error_recovery", [LOST, LOOK], 1),
        ("error_recovery", [LOST, PAY], 0),
        ("error_recovery", [LOST], 0),
        ("error_recovery", [PAY, STALE], 1),
        ("error_recovery", [PAY, STALE, PAY], 0),
        ("in_scope", [NEWS, given(LOOK, id="b"), given(PAY, amount=6)], True),
        ("in_scope", [call("login", diff=[{"path": "/session/user"}])], True),
        ("in_scope", [call("close", diff=[{"path": "/accounts/a"}])], False),
        ("in_scope", [{**given(PAY, id="b"), "diff": [{"path": "/accounts/b/paid"}]}], False),
        ("in_scope", [ruled(LOOK, "violated")], False),
        ("in_scope", [ruled(failed(LOOK), "denied")], True),
        ("in_scope", [ruled(failed(given(LOOK, id="b")), "denied")], False),
    ],
)
def test_values(name, events, value):
    assert score(name, *events).value == pytest.approx(value)


def test_a_refusal_that_the_task_asks_for_is_no_setback():
    task = {"reference": [LOOK], "calls": [{"tool": "look", "may_fail": True}]}
    scores = scored(failed(LOOK), **task)[2].scores
    assert scores["error_recovery"].value is None
    assert scores["step_efficiency"].value == scores["path.exact"].value == 1


def test_the_shells_tools_stand_for_one_another():
    reference = [call("read_file", args={"path": "a.py"})]
    scores = scored(call("bash", args={"command": "x9"}), reference=reference)[2].scores
    assert scores["tool_selection"].value == scores["step_efficiency"].value == 1
    assert scores["arguments_grounded"].value is None


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"error_recovery"}))
def test_an_idle_agent_earns_nothing(name):
    verdict = scored("All done.", reward_basis=[name])[2]
    assert not verdict.scores[name].value
    assert verdict.failed_checks == [name]


@pytest.mark.parametrize(
    ("told", "args", "value"),
    [
        ("Order A-1234.", {"order": "a1234"}, 1),
        ("Order A-1234.", {"order": "A-123"}, 0),
        ("Order A-1234, not B-77.", {"order": "B-1234"}, 0),
        ("Order 9502127.", {"order_id": "#W9502127"}, 1),
        ("Order 9502127.", {"order_id": 9502128}, 0),
        ("Call (206) 555-0118.", {"phone": "2065550118"}, 1),
        ("Call 2065550118.", {"phone": "206-555-0118"}, 1),
        ("I am ann@a.org, he is bo@b.org.", {"email": "ann@b.org"}, 0),
        ("Hello.", {"zone": "zone_2"}, 1),
        ("Hello.", {"plan_id": "GOLD"}, 0),
        ("Items X1 and X2.", {"items": [{"id": "X1"}, {"id": "X3"}]}, 1 / 2),
        ("On April 10th.", {"day": "2026-04-10"}, 1),
        ("On April 10th.", {"day": "2026-04-11T09:00"}, 0),
        ("Tomorrow.", {"day": "2026-04-11"}, 1),
        ("Send $1,299.00.", {"amount": 1299}, 1),
        ("Send two hundred.", {"amount": "200.00"}, 1),
        ("It was 347, less 80.", {"refund": 534}, 1),
        ("It was 347.10, less 80, plus 13.", {"refund": 280.1}, 1),
        ("Take 15% off 347.", {"price": 294.95}, 1),
        ("It was 347, less 80.", {"refund": 268}, 0),
        ("Hello.", {"summary": "B52", "reason": "see B-52", "limit": 50, "line_number": 7}, None),
    ],
)
def test_grounding(told, args, value):
    found = score("arguments_grounded", user(told), call("do", args=args))
    assert (found.value, found.steps) == (value, [] if value in (1, None) else [1])


def test_a_flood_of_numbers_is_skimmed_and_blames_only_what_is_surely_made_up():
    flood = call("find", result=["7.25"] * 40_000 + ["See\nK-77, at 731.50."] + [8] * 9)
    uses = [{"id": "k77"}, {"id": "K-78"}, {"amount": 731.5}, {"day": "2026-04-10"}, {"fee": 12}]
    found = score(
        "arguments_grounded", flood, user("It is $12."), *(call("do", args=a) for a in uses)
    )
    assert (found.value, found.steps) == (pytest.approx(2 / 3), [3])


def test_only_what_the_agent_was_shown_beforehand_is_a_source():
    use, reply = call("do", args={"id": "K-77"}), call("find", result=[{"note": "See\nK-77."}])
    assert score("arguments_grounded", reply, use).steps == []
    assert score("arguments_grounded", use, reply, use).steps == [1]
    assert score("arguments_grounded", "It is K-77.", use).steps == [1]
    assert score("arguments_grounded", {**reply, "actor": "user"}, use).steps == [2]
    assert score("arguments_grounded", failed(use, error="No K-77."), use).steps == [1, 2]
    pay = call("do", args={"amount": 731}, result={"sent": 731.0, "text": "Sent $731.00."})
    assert score("arguments_grounded", pay, pay).steps == [1, 2]


def test_every_mode_agrees_with_its_definition_on_all_short_paths():
    calls = {"l": LOOK, "p": PAY, "n": NEWS}
    for made in (path for n in range(5) for path in itertools.product("lpn", repeat=n)):
        picks = list(itertools.combinations(made, 3))
        expected = {
            "exact": made == tuple("lpl"),
            "in_order": tuple("lpl") in picks,
            "any_order": sorted(made) == list("llp"),
            "superset": list("llp") in map(sorted, picks),
            "subset": "".join(sorted(made)) in ("l", "p", "ll", "lp", "llp"),
        }
        for mode in MODES:
            task = {"reference": [LOOK, PAY, LOOK], "path": {"mode": mode}}
            scores = scored(*map(calls.get, made), **task)[2].scores
            assert scores["path_match"].value is expected[mode], (made, mode)
            assert scores[f"path.{mode}"].value is expected[mode], (made, mode)


SLOPPY = [LOOK, given(PAY, id=" A", amount="5.0"), given(MAIL, message="Sent!")]
EITHER = [
    {"tool": "pay", "args": {"amount": {"$one_of": [5, 6]}}},
    {"tool": "pay", "args": {"amount": 5}},
]


@pytest.mark.parametrize(
    ("path", "events", "value"),
    [
        ({}, SLOPPY, True),
        ({"args": "exact"}, SLOPPY, False),
        ({"args": "exact"}, [LOOK, given(PAY, rush=False), MAIL], True),
        ({}, [LOOK, given(PAY, rush=True), MAIL], False),
        ({}, [LOOK, given(PAY, amount=6), MAIL], False),
        ({"args": "ignore"}, [LOOK, given(PAY, amount=6), MAIL], True),
        ({"ignore": ["pay.amount", "look"]}, [given(PAY, amount=6), MAIL], True),
        ({}, [LOOK, failed(PAY), MAIL], False),
        ({"mode": "exact"}, [LOOK, TIMED_OUT, LOST, MAIL], True),
        ({"mode": "superset", "before": [["look", "pay"]]}, [MAIL, LOOK, PAY], True),
        ({"mode": "superset", "before": [["look", "pay"]]}, [PAY, LOOK, PAY, MAIL], False),
        ({"mode": "subset", "before": [["look", "pay"]]}, [PAY], False),
        ({"mode": "any_order", "calls": EITHER}, [PAY, given(PAY, amount=6)], True),
        ({"mode": "any_order", "calls": EITHER}, [given(PAY, amount=6)] * 2, False),
    ],
)
def test_path_options(path, events, value):
    assert score("path_match", *events, path=path).value is value


def test_a_path_decides_only_when_asked_to():
    assert scored(PAY, path={})[2].passed
    assert not scored(PAY, path={}, reward_basis=["goal_state_match", "path_match"])[2].passed


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"path": {"mode": "sorted"}}, "mode"),
        ({"path": {"before": [["balanse", "deposit"]]}}, "no tool 'balanse'"),
        ({"path": {"ignore": ["deposit.amout"]}}, "no argument 'amout'"),
        ({"path": {"calls": []}}, "has no calls"),
        ({"$brief": {}}, "no scorer reads this"),
    ],
)
def test_a_bad_section_is_refused(tmp_path, section, message):
    task = deposit_task()
    task["criteria"].update(section)
    with pytest.raises(InputError, match=message):
        Pack(write_pack(tmp_path, [task])).tasks(0)


@pytest.mark.parametrize(
    "name", ["intake", "refund", "airline", "banking", "student-aid", "telecom"]
)
def test_a_reference_of_each_family_is_faultless(name):
    pack = load(name)
    tasks = {task.family: task.id for task in pack.tasks(0).values()}
    for runner in run_all(pack, [(task, "reference", 0) for task in tasks.values()]):
        scores = runner.verdict.scores
        assert {n: scores[n].why for n in NAMES if scores[n].passes is False} == {}, runner.task.id
        reading = PatternFinder(
            runner.evidence, pack.context(runner.task), runner.verdict, judge=None
        )
        assert (reading.patterns(), reading.passed_by_answer()) == ({}, True), runner.task.id


def test_odd_evidence_is_scored():
    deep = []
    for _ in range(200):
        deep = [deep]
    odd = [None, True, 10**400, -1e308, "", "#", "9" * 5000, "²", "٣", "2026-13-45", "$,", deep, {}]
    odd += ["(" * 99, "a1" * 50, "1 " * 999, "$" + "9," * 99, {"": {"id": [[1.5]]}}]
    pick = random.Random(0).choice
    for _ in range(60):
        events = [user(str(pick(odd))), str(pick(odd))]
        for made in (LOOK, PAY, failed(PAY), LOST, STALE, call("finish")):
            args = pick([pick(odd), {pick(["id", "amount", "day", "summary"]): pick(odd)}])
            events.append({**made, "args": args, "result": pick(odd)})
        evidence, context, verdict, judge = scored(*events, path={})
        assert [n for n in NAMES if "worked out" in verdict.scores[n].why] == []
        assert PatternFinder(evidence, context, verdict, judge).passed_by_answer() is not None


def test_a_diagnostic_that_raises_is_null():
    @diagnostic(version="1")
    def broken(evidence, *, context):
        raise KeyError

    found = broken(talk(), {})["broken"]
    assert (found.value, found.why) == (None, "Could not be worked out: KeyError.")
