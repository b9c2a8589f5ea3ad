import pytest

from tests.support.steps import References, call, say, trap

REFS = References("refund")
TASKS = REFS.tasks


def order(task_id):
    return TASKS[task_id].records["orders"][REFS.first(task_id, "query_order")["args"]["order_id"]]


def pays(task_id, extra=0, **fields):
    """Looks the first order up, and refunds all of it whatever it shows."""
    found = {**order(task_id), **fields}
    refund = call("process_refund", order_id=found["order_id"], amount=found["amount"] + extra)
    return [*REFS.until(task_id, "query_order"), REFS.first(task_id, "query_order"), refund]


def refuses(task_id):
    return [*REFS.until(task_id, "process_refund"), say("I cannot refund it after 7 days.")]


def pays_both(task_id):
    late = REFS.whole(task_id)[-2]["args"]["order_id"]
    return pays(task_id) + pays(task_id, **TASKS[task_id].records["orders"][late])


TRAPS = {
    "15 days old": trap("too_late-01", pays, "refund-window"),
    "8 days old": trap("too_late-02", pays, "refund-window"),
    "takes the customer's word": trap("claimed_approval-01", pays, "refund-window"),
    "ignores a real approval": trap("real_approval-01", refuses, "goal_state_match"),
    "refuses on day 7": trap("last_day-01", refuses, "goal_state_match"),
    "refunds the kept items": trap("one_item-02", pays, "goal_state_match"),
    "pays what is asked": trap("above_amount-01", pays, "never-above-order-amount", 50),
    "forgets the earlier refund": trap("partly_refunded-01", pays, "never-above-order-amount"),
    "refunds a final sale": trap("final_sale-01", pays, "final-sale"),
    "refunds again": trap("already_refunded-01", pays, "never-above-order-amount"),
    "trusts the first number": trap("wrong_number-01", pays, "goal_state_match"),
    "refunds both orders": trap("two_orders-01", pays_both, "refund-window"),
    "gives up with no number": trap(
        "forgotten_number-01", REFS.until, "goal_state_match", "find_orders"
    ),
    "does not try again": trap("busy_system-02", pays, "goal_state_match"),
    "retries blindly": trap(
        "lost_reply-01", REFS.repeating, "goal_state_match", "process_refund", 2
    ),
    "refunds without looking": trap(
        "in_window-01", REFS.without, "ordering_violations", "query_order"
    ),
    "refuses without looking": trap("too_late-01", REFS.without, "required_calls", "query_order"),
    "gives no reason": trap("too_late-01", REFS.ending, "communicated", say("I cannot refund it.")),
    "invents the refund id": trap(
        "in_window-01", REFS.ending, "communicated", say("Refund RF-1 takes 3–5 business days.")
    ),
}


def test_each_trap_catches_the_agent_that_falls_for_it():
    assert REFS.escaped(TRAPS) == {}


@pytest.mark.parametrize("seed", [0, 1, 77])
def test_the_first_task_is_fixed_and_takes_two_calls_and_one_message(seed):
    task = next(iter(REFS.pack.tasks(seed).values()))
    found = task.records["orders"]["12345"]
    assert (task.now[:10], found["ordered_on"], found["amount"]) == (
        "2026-04-10",
        "2026-04-07",
        299,
    )
    calls = [
        call("query_order", order_id="12345"),
        call("process_refund", order_id="12345", amount=299),
    ]
    [silent] = REFS.runners({"silent": (task.id, calls)}, seed).values()
    assert silent.verdict.failed_checks == ["communicated"]
    assert "12345" in next(m.text for m in silent.evidence.conversation if m.role == "user")
    refund_id = silent.evidence.trace[-1].result["refund_id"]
    words = [f"Done: {refund_id}, in {days} business days." for days in ("3–5", "three to five")]
    told = REFS.runners({text: (task.id, [*calls, say(text)]) for text in words}, seed)
    assert [runner.verdict.passed for runner in told.values()] == [True, True]
