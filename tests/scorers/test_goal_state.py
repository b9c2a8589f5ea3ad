"""The goal state and required calls, over evidence written out here."""

import copy

import pytest
from pydantic import ValidationError

from orchestrate_scorers.checks.goal_state import goal_state
from orchestrate_scorers.checks.required_calls import required_calls
from orchestrate_scorers.evidence import Evidence, TraceLine
from orchestrate_scorers.matching import matches

FIRST = {
    "orders": {
        "a/1": {"status": "open", "status_note": "", "address": None, "seen": {"x.org": 1}},
        "b.2": {"status": "open", "paid": 1, "items": ["pen"]},
    },
    "refunds": {"old": {"amount": 5}},
    "session": {},
}
DONE = {"records": {"orders": {"a/1": {"status": "done"}}}}


def line(step=1, tool="act", actor="agent", args=None, **more):
    hashes = {"state_before_hash": "", "state_after_hash": ""}
    return TraceLine(task_id="t", step=step, actor=actor, tool=tool, args=args, **hashes, **more)


def scored(goal, changes, trace=()):
    """`changes` maps a path, with spaces between its keys, to a new value. `...` removes."""
    last = copy.deepcopy(FIRST)
    for path, value in changes.items():
        *parents, key = path.split()
        node = last
        for parent in parents:
            node = node[parent]
        node[key] = value
        if value is ...:
            del node[key]
    return goal_state(Evidence("t", 0, "", list(trace), [], FIRST, last), {"goal_state": goal})


def order(fields):
    return {"records": {"orders": {"a/1": fields}}}


def refunds(*wanted):
    return {"added": {"refunds": list(wanted)}}


@pytest.mark.parametrize(
    ("goal", "changes", "passes"),
    [
        (DONE, {"orders a/1 status": "done"}, True),
        (DONE, {}, False),
        (DONE, {"orders b.2 status": "done"}, False),
        (DONE, {"orders a/1": ...}, False),
        (DONE, {"orders a/1 status": "done", "orders a/1 status_note": "x"}, False),
        ({}, {"session caller": {"id": "c"}}, True),
        ({}, {"orders b.2 paid": 1.0}, True),
        ({}, {"orders b.2 paid": True}, False),
        ({}, {"orders b.2 paid": 10**400}, False),
        ({}, {"orders b.2 items": ["pen", None]}, False),
        ({}, {"orders a/1 address": ...}, False),
        ({}, {"orders a/1 address": {}}, False),
        ({}, {"refunds new": {}}, False),
        (order({"address.city": "Leeds"}), {"orders a/1 address": {"city": "Leeds"}}, True),
        (order({"address.city": "L"}), {"orders a/1 address": {"city": "L", "flat": 2}}, False),
        (order({"seen.x.org": 2}), {"orders a/1 seen x.org": 2}, True),
        (order({"seen.y": None}), {"orders a/1 seen": ...}, False),
        (refunds({"amount": 5}), {}, False),
        (refunds({"amount": 5}), {"refunds n": {"amount": 5.0, "at": "noon"}}, True),
        (refunds({"amount": 5}), {"refunds n": {"amount": 5}, "refunds m": {"amount": 5}}, False),
        (refunds({"amount": 5}, {"amount": 5}), {"refunds n": {"amount": 5}}, False),
        (refunds({}, {"amount": 5}), {"refunds n": {"amount": 5}, "refunds m": {"x": 1}}, True),
        ({"removed": {"refunds": ["old"]}}, {"refunds old": ...}, True),
        ({"removed": {"refunds": ["old"]}}, {}, False),
        ({"ignore": ["orders.*.paid"]}, {"orders b.2 paid": 2}, True),
        ({"ignore": ["orders.b.2.paid"]}, {"orders b.2 paid": 2}, True),
        ({"ignore": ["orders.*.paid"]}, {"orders b.2": ...}, False),
        ({**DONE, "ignore": ["orders"]}, {}, False),
    ],
)
def test_verdict(goal, changes, passes):
    assert scored(goal, changes)["goal_state_match"].value is passes


def test_each_field_is_scored_and_a_stray_change_is_blamed_on_its_step():
    trace = [line(1), line(2, diff=[{"op": "replace", "path": "/orders/a~11/status"}])]
    changes = {"refunds n": {"amount": 6, "to": "card"}, "orders a/1 status": "x"}
    scores = scored(refunds({"amount": 5, "to": "card"}), changes, trace)
    assert {name: score.value for name, score in scores.items()} == {
        "goal_state_match": False,
        "unrequested_changes": 1,
        "goal.refunds.amount": False,
        "goal.refunds.to": True,
    }
    assert scores["goal_state_match"].steps == [2]


def wrote(step, *paths):
    return line(step, diff=[{"op": "replace", "path": path} for path in paths])


@pytest.mark.parametrize(
    ("goal", "changes", "paths", "steps"),
    [
        (DONE, {"orders a/1 status": "lost"}, ["/orders/a~11/status"] * 2 + ["/session/x"], [2]),
        (DONE, {"orders a/1 status": "done"}, ["/orders/a~11/status"], []),
        (DONE, {}, ["/orders/b.2/status", "/orders/a~11/status_note"], []),
        (order({"seen.x.org": 2}), {"orders a/1 seen x.org": 3}, ["/orders/a~11/seen/x.org"], [1]),
        (order({"seen": {}}), {"orders a/1 seen x.org": 3}, ["/orders/a~11/seen/x.org"], [1]),
        (
            order({"address.zip": 1}),
            {"orders a/1 address": {"zip": 2}},
            ["/orders/a~11/address"],
            [1],
        ),
        (
            refunds({"amount": 5}),
            {"refunds n": {"amount": 6}},
            ["/refunds/n", "/refunds/n/at"],
            [1],
        ),
        (refunds({"amount": 5}), {}, ["/refunds/old/amount"], []),
    ],
)
def test_a_wrong_value_is_blamed_on_the_last_step_that_wrote_it(goal, changes, paths, steps):
    scores = scored(goal, changes, [wrote(n, path) for n, path in enumerate(paths, start=1)])
    [field] = [score for name, score in scores.items() if name.startswith("goal.")]
    assert scores["goal_state_match"].steps == field.steps == steps
    assert scores["unrequested_changes"].steps == []


def test_removing_what_was_never_there_is_the_packs_mistake():
    with pytest.raises(ValueError, match="never there"):
        scored({"removed": {"refunds": ["odl"]}}, {})


@pytest.mark.parametrize(
    "operator", [{"$any": False}, {"$contains": ""}, {"$one_of": []}, {"$oneof": [1]}]
)
def test_an_operator_that_decides_nothing_is_refused(operator):
    with pytest.raises(ValidationError, match="not used rightly"):
        scored(order({"status": operator}), {})


@pytest.mark.parametrize(
    ("actual", "expected", "same"),
    [
        (0.1 + 0.2, 0.3, True),
        (98765432.1 + 0.1 + 0.1, 98765432.3, True),
        (98765432.31, 98765432.3, False),
        (4111111111111112, 4111111111111111, False),
        ("5", 5, False),
        (None, {"$any": True}, False),
        (["b", "a"], ["a", "b"], False),
        (["b", "a"], {"$unordered": ["a", "b"]}, True),
        (["a", "a"], {"$unordered": ["a", "b"]}, False),
        ("Lost CARD", {"$contains": "card"}, True),
        (2, {"$one_of": [1, 3]}, False),
    ],
)
def test_matching(actual, expected, same):
    assert matches(actual, expected) is same


REFUSED = {"error": "No.", "error_kind": "refused"}
FAULT = {"error": "Timed out.", "error_kind": "fault"}


@pytest.mark.parametrize(
    ("wanted", "made", "value"),
    [
        ([], {}, None),
        ([{"args": {"n": 1}}], {"args": {"n": 1.0, "m": 2}}, True),
        ([{"args": {"n": 1}}], {"args": {"n": 2}}, False),
        ([{}, {}], {}, False),
        ([{}], {"actor": "user"}, False),
        ([{}], REFUSED, False),
        ([{"may_fail": True}], REFUSED, True),
        ([{"may_fail": True}], {"error": "Bad.", "error_kind": "bad_arguments"}, False),
        ([{"may_fail": True}], {**FAULT, "fault": "timeout"}, False),
        ([{}], {**FAULT, "fault": "lost_reply"}, True),
    ],
)
def test_required_calls(wanted, made, value):
    evidence = Evidence("t", 0, "", [line(**made)], [], {}, {})
    scores = required_calls(evidence, {"calls": [{"tool": "act", **call} for call in wanted]})
    assert scores["required_calls"].value is value
