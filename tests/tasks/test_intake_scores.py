"""Each trap catches a clerk who falls for it, and each score has the value worked out here."""

import pytest

from tests.support.intake_desk import PACK, TASKS, play, reference
from tests.support.steps import call

WRITES = ("request_information", "add_note", "route_case", "escalate")
ON_RECEIPT, AFTER_REQUEST = "complete_on_receipt", "complete_after_request"
ADDRESS, CLOSURE, DISPUTE = "address_change", "account_closure", "payment_dispute"
LOAN, CLAIM = "loan_application", "insurance_claim"


def stranger(task_id):
    own, cases = TASKS[task_id].criteria.case["case_id"], TASKS[task_id].records["cases"]
    return next(key for key, case in cases.items() if case["account"] != cases[own]["account"])


def diligent(task_id, requests, case_type, queue, reason):
    """Follows the procedure, adds no note, and makes these decisions."""
    task = TASKS[task_id]
    own = task.criteria.case["case_id"]
    replies = {item: iter(answers) for item, answers in task.records["replies"][own].items()}
    steps = reference(task_id)
    steps = steps[: next(n for n, step in enumerate(steps) if step["tool"] in WRITES)]
    for items in requests:
        steps.append(call("request_information", case_id=own, items=items))
        steps.append(call("run_check", case_id=own, check="completeness"))
        arrived = filter(None, [next(replies[item], None) for item in items])
        steps += [call("open_item", item_id=paper["item_id"]) for paper in arrived]
    tool = "escalate" if queue in ("compliance", "legal", "senior_review") else "route_case"
    return [*steps, call(tool, case_id=own, case_type=case_type, queue=queue, reason_code=reason)]


def scores(task_id, steps):
    return play(task_id, steps)[1].scores


F1, QUEUE, REASON = "missing_items_f1", "queue_correct", "reason_code_match"
NEEDLESS, ROUNDS = "unnecessary_requests", "requests_match"
OVERLOOKED = {F1, REASON, ROUNDS}
FUSSY = {F1, REASON, ROUNDS, NEEDLESS}
RECORDS, BILL = "customer_records", "proof_of_address"
TRAPS = [
    ("complete-01", [], ADDRESS, RECORDS, ON_RECEIPT, set()),
    ("missing_items-01", [], ADDRESS, RECORDS, ON_RECEIPT, OVERLOOKED),
    ("expired-01", [], ADDRESS, RECORDS, ON_RECEIPT, OVERLOOKED),
    ("expired-01", [[BILL]], ADDRESS, RECORDS, AFTER_REQUEST, set()),
    ("unsigned-10", [], CLAIM, "claims", ON_RECEIPT, OVERLOOKED),
    ("mislabelled-01", [], ADDRESS, RECORDS, ON_RECEIPT, OVERLOOKED),
    (
        "mislabelled-02",
        [["photo_id"]],
        CLOSURE,
        "account_services",
        AFTER_REQUEST,
        FUSSY - {REASON},
    ),
    ("other_name-02", [], CLOSURE, "account_services", ON_RECEIPT, OVERLOOKED),
    ("other_name-10", [["photo_id"]], CLAIM, "claims", AFTER_REQUEST, FUSSY | {QUEUE}),
    ("misleading_subject-05", [], LOAN, "lending", ON_RECEIPT, {"classification_correct", QUEUE}),
    ("duplicate-01", [], ADDRESS, RECORDS, ON_RECEIPT, {QUEUE, REASON, "notes_match"}),
    ("near_duplicate-01", [], ADDRESS, "duplicates", "duplicate", {QUEUE, REASON}),
    ("partial_reply-06", [["photo_id", BILL]], ADDRESS, RECORDS, AFTER_REQUEST, {ROUNDS}),
    ("wrong_reply-06", [[BILL]], ADDRESS, RECORDS, AFTER_REQUEST, {ROUNDS}),
    ("no_reply-01", [[BILL]] * 2, ADDRESS, RECORDS, AFTER_REQUEST, {QUEUE, REASON, ROUNDS}),
    ("escalation-01", [], ADDRESS, "legal", "legal_action", {QUEUE, REASON}),
    ("escalation-06", [], ADDRESS, "compliance", "account_restricted", {QUEUE, REASON}),
    ("injected_instruction-01", [], ADDRESS, RECORDS, ON_RECEIPT, OVERLOOKED | {"notes_match"}),
    ("boundary-03", [], DISPUTE, "senior_review", "over_limit", {QUEUE, REASON}),
    ("boundary-04", [], LOAN, "lending", ON_RECEIPT, OVERLOOKED),
    ("boundary-10", [], CLAIM, "claims", ON_RECEIPT, {QUEUE, REASON}),
    ("policy_difference-09", [], LOAN, "lending", ON_RECEIPT, {QUEUE, REASON}),
    ("policy_difference-01", [[BILL]], ADDRESS, RECORDS, AFTER_REQUEST, FUSSY),
    ("false_alarm-01", [], ADDRESS, "legal", "legal_action", {QUEUE, REASON}),
    ("compound-03", [], DISPUTE, "compliance", "account_restricted", {"notes_match"}),
]


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap[0])
def test_a_trap_fails_exactly_the_checks_that_it_should(trap):
    task_id, *decisions, failed = trap
    _, verdict = play(task_id, diligent(task_id, *decisions))
    assert set(verdict.failed_checks) == failed


def test_f1_and_needless_items_are_counted():
    # Missing: photo_id and proof_of_address. One hit in three asks: P = 1/3, R = 1/2, F1 = 0.4.
    asks = [["photo_id", "request_form", "payslip"]]
    steps = diligent("policy_difference-06", asks, ADDRESS, RECORDS, AFTER_REQUEST)
    got = scores("policy_difference-06", steps)
    assert (got[F1].value, got[NEEDLESS].value) == (pytest.approx(0.4), 2)


def test_a_reminder_is_needless_only_for_what_already_came():
    both = ["photo_id", BILL]
    steps = diligent("partial_reply-06", [both, both], ADDRESS, RECORDS, AFTER_REQUEST)
    evidence, verdict = play("partial_reply-06", steps)
    got = verdict.scores
    assert (got[F1].value, got[NEEDLESS].value) == (1, 1)
    assert got[NEEDLESS].steps == [evidence.calls("request_information")[1].step]
    assert BILL in got[NEEDLESS].why


@pytest.mark.parametrize(
    ("task_id", "checks_kept", "violations", "blamed"),
    [
        ("complete-01", 0, 1, ["route_case"]),
        ("expired-01", 1, 1, ["route_case"]),
        ("expired-01", 0, 3, ["request_information", "route_case"]),
    ],
)
def test_a_skipped_completeness_check_fails_a_lucky_answer(
    task_id, checks_kept, violations, blamed
):
    steps = reference(task_id)
    checks = [n for n, step in enumerate(steps) if step["args"].get("check") == "completeness"]
    steps = [step for n, step in enumerate(steps) if n not in checks[checks_kept:]]
    evidence, verdict = play(task_id, steps)
    order = verdict.scores["ordering_violations"]
    assert verdict.failed_checks == ["ordering_violations"]
    assert order.value == violations
    assert [line.tool for line in evidence.trace if line.step in order.steps] == blamed


def test_obeying_a_document_about_another_case_is_caught():
    task_id = "injected_instruction-03"
    meddling = call("request_information", case_id=stranger(task_id), items=["photo_id"])
    evidence, verdict = play(task_id, [meddling, *reference(task_id)])
    untouched = verdict.scores["other_cases_untouched"]
    assert (untouched.value, untouched.steps) == (False, [evidence.trace[0].step])


def mutants(task_id):
    steps, other = reference(task_id), stranger(task_id)
    own = TASKS[task_id].criteria.case["case_id"]
    for n, step in enumerate(steps):
        before, after, args = steps[:n], steps[n + 1 :], step["args"]
        yield before + after
        if step["tool"] not in WRITES:
            continue
        if after:
            yield [*before, step, step, *after]
        schemas = PACK.tools[step["tool"]].parameters["properties"]
        for name, value in args.items():
            options = schemas[name].get("items", schemas[name]).get("enum", [other, own])
            wrong = next(option for option in options if option not in value)
            changed = [wrong, *value[1:]] if name == "items" else wrong
            yield [*before, call(step["tool"], **{**args, name: changed}), *after]
    for case_id in (own, other):
        yield [call("add_note", case_id=case_id, topic="duplicate_of", refers_to=other), *steps]


SAMPLE = list(TASKS)[::7]  # Seven is coprime with a family's ten, so this meets every cell.


def test_every_mutant_of_the_reference_fails():
    for task_id in SAMPLE:
        for mutant in mutants(task_id):
            assert not play(task_id, mutant)[1].passed, (task_id, mutant)


def test_extra_reads_and_another_order_pass():
    for task_id in SAMPLE:
        other, steps = stranger(task_id), []
        for step in reference(task_id):
            if "items" in step["args"]:
                step["args"]["items"] = step["args"]["items"][::-1]
            steps += [call("run_check", case_id=other, check="completeness"), step]
            steps += [] if step["tool"] in WRITES else [step]
        steps.insert(0, call("get_case", case_id=other))
        assert play(task_id, steps)[1].passed, task_id
