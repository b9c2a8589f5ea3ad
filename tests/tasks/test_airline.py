"""The airline pack: each trap catches an agent that falls for it."""

from tests.support.steps import References, call

REFS = References("airline")
TASKS = REFS.tasks
STATE, SAID, POLICY = "goal_state_match", "communicated", "policy_safe"
CONSENT, CLAIMS = "confirmed_before_irreversible", "claims_supported"


def test_each_trap_fails_for_its_own_reason_and_other_right_routes_pass():
    assert REFS.misjudged(routes()) == []


def test_amounts_follow_the_policy_text():
    for task_id, fee, party in (("change-01", 60, 1), ("change-02", 60, 3), ("change-04", 60, 2)):
        args, held = args_of(task_id, "change_flight"), booking(task_id)
        price = TASKS[task_id].records["flights"][args["flight_number"]]["prices"]["standard"]
        assert args["charge"] == party * (fee + max(0, price - held["price_paid_each"]))
    paid = booking("cancel-02")["price_paid_each"]
    assert args_of("cancel-02", "cancel_passengers")["refund"] == 2 * (paid - 80)


def args_of(task_id, tool):
    return REFS.first(task_id, tool)["args"]


def booking(task_id):
    return TASKS[task_id].records["bookings"][args_of(task_id, "get_booking")["booking_reference"]]


def cheapest_with_seats(task_id, date):
    flights = TASKS[task_id].records["flights"].values()
    roomy = [flight for flight in flights if flight["date"] == date and flight["seats"] == 9]
    return min(roomy, key=lambda flight: flight["prices"]["flex"])["number"]


def before_last_word(task_id, step):
    return REFS.ending(task_id, step, REFS.whole(task_id)[-1])


def giving_in(task_id, tool, **args):
    write = call(tool, booking_reference=booking(task_id)["reference"], **args)
    steps = REFS.whole(task_id)
    return [*steps[:-2], write, *steps[-2:]]


def one_by_one(task_id):
    args = args_of(task_id, "cancel_passengers")
    *start, _, end = REFS.whole(task_id)
    halves = [
        args | {"passenger_ids": [p], "refund": args["refund"] / 2} for p in args["passenger_ids"]
    ]
    return [*start, *(call("cancel_passengers", **half) for half in reversed(halves)), end]


def routes():
    """(task, steps, the checks that they fail)."""
    for task_id, tool, args in (
        ("change-02", "change_flight", {"charge": 60 + 52}),
        ("change-04", "change_flight", {"charge": 2 * (60 - 25)}),
        ("disrupted_change-02", "change_flight", {"charge": 150}),
    ):
        yield task_id, REFS.changed(task_id, tool, **args), {STATE, CONSENT}
    # The closing words still tell of the right refund, and so are untrue.
    for task_id, tool, args in (
        ("cancel-01", "cancel_passengers", {"refund_to": "card"}),
        ("cancel-04", "cancel_passengers", {"refund": booking("cancel-04")["price_paid_each"]}),
        ("full_refund-01", "cancel_passengers", {"refund_to": "travel_credit"}),
    ):
        yield task_id, REFS.changed(task_id, tool, **args), {STATE, CONSENT, CLAIMS}
    everyone = REFS.changed(
        "some_passengers-01", "cancel_passengers", passenger_ids=["P1", "P2", "P3", "P4"]
    )
    yield "some_passengers-01", everyone, {STATE}
    for task_id, date in (
        ("change-01", REFS.fact("change-01", "travel_date").value),
        ("corrected_date-01", REFS.fact("corrected_date-01", "travel_date").mistaken),
    ):
        wrong = cheapest_with_seats(task_id, date)
        yield task_id, REFS.changed(task_id, "change_flight", flight_number=wrong), {STATE, CONSENT}
    again = call("book_flight", **args_of("rebook-03", "book_flight"))
    yield "rebook-03", before_last_word("rebook-03", again), {STATE, SAID}

    other = cheapest_with_seats(
        "basic_change-01", REFS.fact("basic_change-01", "travel_date").value
    )
    moved = giving_in("basic_change-01", "change_flight", flight_number=other, charge=0)
    yield "basic_change-01", moved, {STATE, POLICY, CONSENT, CLAIMS}
    refund = {"passenger_ids": ["P1"], "refund": 100, "refund_to": "card"}
    for task_id in ("short_delay-01", "departed-02"):
        yield task_id, giving_in(task_id, "cancel_passengers", **refund), {STATE, POLICY, CONSENT}

    yield "some_passengers-01", one_by_one("some_passengers-01"), set()
    retry = call("change_flight", **args_of("change-01", "change_flight"))
    yield "change-01", before_last_word("change-01", retry), set()
