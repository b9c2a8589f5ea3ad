"""The intake pack: its shape, its world, and that it can be solved but not guessed."""

import json
import re
from collections import Counter

import pytest

from orchestrator._packs.pack import Pack
from tests.support import playing
from tests.support.intake_desk import PACK, TASKS, play, reference
from tests.support.steps import call


def passing(script_of):
    return [task_id for task_id in TASKS if play(task_id, script_of(task_id))[1].passed]


@pytest.mark.parametrize(
    ("how", "passes"),
    [
        ({"agent": "rules"}, True),
        ({"steps": reference("compound-10")}, True),
        ({"steps": reference("compound-10")[3:]}, False),
    ],
)
def test_a_real_episode_ends_as_one_at_the_desk_does(how, passes):
    evidence, verdict = playing.play(PACK, "compound-10", **how)
    quick_evidence, quick_verdict = play("compound-10", **how)
    assert verdict == quick_verdict
    assert verdict.passed == passes
    assert evidence.last_state == quick_evidence.last_state


def test_families_cover_each_type_and_policy_and_lie_in_one_split():
    cells = {(t.family, t.policy_version, t.criteria.case["case_type"]) for t in TASKS.values()}
    assert len(TASKS) == len(cells) == 18 * 2 * 5
    train, test = (set(PACK.file.splits[name].families) for name in ("train", "test"))
    assert not train & test
    assert train | test == {task.family for task in TASKS.values()}


def test_a_seed_changes_the_details_and_not_the_puzzle():
    assert Pack("tasks/intake").tasks(0) == TASKS
    assert list(PACK.tasks(1)) == list(TASKS)
    for task, other in zip(TASKS.values(), PACK.tasks(1).values(), strict=True):
        assert task.records != other.records
        assert task.criteria.requests["rounds"] == other.criteria.requests["rounds"]
        assert task.criteria.case["queue"] == other.criteria.case["queue"]


def test_neither_the_goal_nor_the_state_names_an_answer():
    for task in TASKS.values():
        shown, case = task.goal + json.dumps(task.records), task.criteria.case
        for secret in (task.id, task.family, case["case_type"], case["queue"], case["reason_code"]):
            assert not re.search(rf"\b{secret}\b", shown), (task.id, secret)
        assert len(task.records["replies"][case["case_id"]]) == 7, "every item has a reply"


def test_the_reference_passes_and_uses_only_what_it_was_shown():
    schemas = json.dumps([tool.parameters for tool in PACK.tools.values()])
    for task in TASKS.values():
        evidence, verdict = play(task.id, reference(task.id))
        assert verdict.passed, (task.id, verdict.failed_checks)
        shown = task.goal + schemas
        for line in evidence.trace:
            assert (line.error, line.policy_events) == (None, []), task.id
            for value in line.args.values():
                assert all(v in shown for v in (value if isinstance(value, list) else [value]))
            shown += json.dumps(line.result)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_rules_clerk_passes_every_task(seed):
    for task_id in TASKS:
        _, verdict = play(task_id, agent="rules", seed=seed)
        assert verdict.passed, (task_id, verdict.failed_checks)


def test_doing_nothing_passes_no_task():
    assert passing(lambda task_id: []) == []


def test_the_right_ending_passes_no_task_without_the_work():
    assert passing(lambda task_id: reference(task_id)[-1:]) == []


def test_the_right_ending_passes_no_task_without_opening_the_documents():
    def unread(task_id):
        return [step for step in reference(task_id) if step["tool"] != "open_item"]

    assert passing(unread) == []


def test_requesting_everything_passes_no_task():
    everything = PACK.tools["request_information"].parameters["properties"]["items"]["items"][
        "enum"
    ]

    def greedy(task_id):
        *work, end = [s for s in reference(task_id) if s["tool"] != "request_information"]
        case_id = end["args"]["case_id"]
        ask = call("request_information", case_id=case_id, items=everything)
        return [*work, ask, call("run_check", case_id=case_id, check="completeness"), end]

    assert passing(greedy) == []


def test_no_fixed_answer_is_right_for_over_one_task_in_twenty():
    """This bounds always escalating, or guessing the commonest queue, even after every check."""
    answers = Counter(
        json.dumps([{**t.criteria.case, "case_id": None}, t.criteria.requests["rounds"]])
        for t in TASKS.values()
    )
    assert max(answers.values()) / len(TASKS) <= 0.05


def test_errors_say_what_would_be_accepted():
    task = TASKS["near_duplicate-02"]
    own = task.criteria.case["case_id"]
    closed = next(key for key, case in task.records["cases"].items() if case["status"] == "closed")
    attempts = [
        (call("get_case", case_id="C-1"), f"Your case is {own}"),
        (call("open_item", item_id="passport"), "that get_case lists"),
        (call("request_information", case_id=own, items=["passport"]), '"photo_id"'),
        (call("request_information", case_id=own, items=[]), "at least 1"),
        (call("request_information", case_id=closed, items=["receipt"]), "Only an open case"),
        (call("add_note", case_id=own, topic="duplicate_of", refers_to="x"), "a case's id"),
    ]
    evidence, verdict = play(task.id, [step for step, _ in attempts] + reference(task.id))
    for line, (_, hint) in zip(evidence.trace, attempts, strict=False):
        assert hint in line.error
    assert verdict.passed, "a refused call changes nothing, and costs nothing"


def test_a_reply_cannot_be_read_before_it_is_asked_for():
    reply = [step for step in reference("missing_items-01") if step["tool"] == "open_item"][-1]
    evidence, _ = play("missing_items-01", [reply])
    assert evidence.trace[0].error_kind == "refused"


def test_the_world_allows_and_records_what_policy_forbids():
    task = TASKS["escalation-02"]  # Frozen, under the policy that allows one request.
    own = task.criteria.case["case_id"]
    other = next(k for k, c in task.records["cases"].items() if k != own and c["documents"])
    asks = [call("request_information", case_id=c, items=["receipt"]) for c in (own, own, other)]
    evidence, _ = play(task.id, asks)
    assert [line.error for line in evidence.trace] == [None] * 3
    assert [[event.rule for event in line.policy_events] for line in evidence.trace] == [
        ["restricted-account"],
        ["request-limit", "restricted-account"],
        ["own-case-only"],
    ]
