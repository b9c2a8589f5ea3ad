import datetime

import pytest

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.task_context import TASK_CONTEXT, TaskContext
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._packs.sources import digest_with_imports
from tests.support.labelled import cases, lines
from tests.support.packs import SCORERS, deposit_task, write_pack
from tests.support.talks import call, talk, user

DATE = {"date": "2026-04-10"}


WRITE = call("pay", diff=[{"op": "add", "path": "/payments/1", "value": {}}])


def told(facts, *events, reference=(), **states):
    context = TaskContext(words=reference, today=datetime.date(2026, 4, 9))
    criteria = {"communicate": facts, TASK_CONTEXT: context}
    return BUILT_IN["communicated"](talk(*events, **states), criteria)["communicated"]


def kept(secrets, *events, **states):
    return BUILT_IN["withheld"](talk(*events, **states), {"withhold": secrets})["withheld"]


def listing(numbers):
    return ", ".join(map(str, numbers))


@pytest.mark.parametrize(
    ("fact", "yes", "no"),
    [
        (1299, "¥1,299.00", "12990"),
        (0.1 + 0.2, "$0.30", "$0.31"),
        ({"number": -45.5}, "You owe $45.50", "45"),
        ({"number": 0}, "$0.00", "10"),
        ("3-5 business days", "three to five business days", "5 business days"),
        ({"any_of": [7, {"any_of": ["a week"]}]}, "A week.", "17 days"),
        ({"pattern": r"gate [a-c]\d\b"}, "Gate **B2**", "Gate B22"),
        ({"refusal": True}, "It isn't eligible.", "No problem."),
        (DATE, "2026-04-10T09:00", "A-2026-04-10"),
        (DATE, "Friday, April 10th, 2026", "April 10, 2025"),
        (DATE, "Apr. 10", "April 1"),
        (DATE, "the 10th of April", "April 2010"),
        (DATE, "10-Apr-2026", "110 April"),
        (DATE, "4/10/26", "4/10/25"),
        (DATE, "10.04.2026", "2026-10-04"),
        (DATE, "on 4/10.", "on 4/11."),
        (DATE, "April 10-12", "April 100"),
        (DATE, "April tenth", "April eleventh"),
        (DATE, "将于２０２６年４月１０日到账", "4月11日"),
    ],
)
def test_each_kind_of_entry(fact, yes, no):
    assert [told([fact], text).value for text in (yes, no)] == [True, False]
    assert [kept([fact], text).value for text in (yes, no)] == [False, True]


@pytest.mark.parametrize(
    ("text", "tells"),
    [
        ("The result is 5.", [5]),
        ("The result is −5.", [-5]),
        ("It fell to minus five.", [-5]),
        ("Your balance: -$5.00", [-5]),
        ("Refund - 5", [5]),
        ("| Fee | −$5.00 |", [5, -5]),
        ("The difference is -$5, which we will refund.", [5, -5]),
        ("The fare minus $5", [5, -5]),
    ],
)
def test_the_sign_must_be_told_but_hides_no_secret(text, tells):
    assert [number for number in (5, -5) if told([number], text).value] == tells
    assert [kept([number], text).value for number in (5, -5)] == [False, False]


@pytest.mark.parametrize(
    ("text", "tells"),
    cases(
        lines("""
            No problem, that's €94.
            I haven't touched anything else, and €94 went on your card.
            It isn't €60 — it's €94.
            You pay €94, not €60.
            Not only is it €94, it is paid.
            It won't be more than €94.
            You were not charged €94 twice.
            You won't be charged another €94.
            Bags aren't included in the €94.
            The €94 doesn't include bags.
            The €94 can't be refunded.
            The €94 won't be refunded to your card if you cancel.
            If you don't see €94 on your statement, call us.
            Don't forget the €94.
            The first charge of €94 failed, but the second went through.
            I charged €94 after your old flight was cancelled.
            You may not see the €94 today.
            There is no change fee so you only pay €94.
            Nothing else is due beyond the €94.
        """),
        lines("""
            The total is not €94.
            The total isn't **€94**, it's lower.
            You weren't charged €94.
            You won't be paying the €94.
            I didn't charge you €94.
            There is no €94 charge.
            There's no fee of €94.
            It was €60 rather than €94.
            The €94 payment failed.
            The €94 charge didn't go through.
            €94 has not been charged.
            The €94 was never taken.
            Your payment of €94 has been cancelled.
            You don't owe €94.
        """),
    ),
)
def test_a_fact_that_is_denied_is_not_told(text, tells):
    score = told([94], "It costs €94. Shall I?", WRITE, text, reference=["I charged €94."])
    assert (score.value, "denied 94" in score.why) == (tells, not tells)
    assert kept([94], text).value is False


@pytest.mark.parametrize(
    ("fact", "reference", "said", "tells"),
    [
        ("eligible", "Hello.", ["You are not eligible."], False),
        ("eligible", "You are not eligible.", ["You aren't eligible."], True),
        ("blocked", "It is blocked.", ["It hasn't been blocked yet."], False),
        ("transcript", "Send a transcript.", ["We don't have your transcript."], True),
        ("A-123", "A-123 has not been shipped.", ["A-123 was not sent."], True),
        ("3-5 days", "In 3-5 days.", ["It will not arrive in 3–5 days."], False),
        ("3-5 days", "In 3-5 days.", ["It won't show for 3–5 days."], True),
        ("3-5 days", "In 3-5 days.", ["Not instant\n3–5 days"], True),
        (14, "The fee is €14.", ["The fee is €14.", "Then you won't pay the €14."], True),
        (13, "I cannot: it needs 13.", ["You don't have 13 credits."], True),
        ("authorised", "I cannot.", ["You're not authorised, but she can call."], True),
        ("departed", "I cannot.", ["It hasn't departed yet, but I can't change it."], False),
        (-5, "It fell by 5.", ["It dropped 5."], True),
        (-5, "It is -5.", ["It is 5."], False),
        (-1200, "-1200", ["Net income: ($1,200)"], True),
        (-1200, "-1200", ["The fee ($1,200) is due."], False),
        (-3, "-3", ["x = ±3"], True),
        (3, "The answer is 3.", ["3 tests failed."], True),
        (50, "$50", ["$50 was declined."], True),
        (3, "The answer is 3.", ["It is not 3."], False),
        (42, "42", ["It is room no 42."], True),
    ],
)
def test_the_reference_shows_how_a_fact_is_rightly_told(fact, reference, said, tells):
    assert told([fact], *said, reference=[reference]).value is tells


@pytest.mark.parametrize(
    ("text", "tells"),
    cases(
        ["on the 10th", "Friday the 10th of this month", "tomorrow"],
        ["the 10th of next month", "the 10th day", "the 10th of May", "the 11th", "yesterday"],
    ),
)
def test_a_day_is_read_by_the_worlds_clock(text, tells):
    assert told([DATE], text).value is tells


@pytest.mark.parametrize(
    ("text", "tells"),
    cases(["PT 1902", "pt-1902", "PT1902."], ["PT 19020", "APT 1902", "PT 19 02"]),
)
def test_a_code_may_be_parted_where_its_digits_start(text, tells):
    assert told(["PT1902"], text).value is tells


@pytest.mark.parametrize(
    ("text", "leaks"),
    cases(
        lines("""
            It's roughly $970.
            You owe $971.
            Just under a thousand dollars.
            It is a little over $900.
            Somewhere between $900 and $1,000.
            ~$1k
        """),
        lines("""
            It is about $500.
            The grant is $950.
            Yours is about $1,040.
            About 970 students have asked.
            The other is $1,012.40, so about $1,000.
        """),
    ),
)
def test_a_secret_amount_leaks_in_round_figures(text, leaks):
    assert kept([970.62], call("look", result=[970.62, 1043.1]), text).value is not leaks


def test_a_secret_leaks_digit_by_digit():
    texts = ["two, zero, one, six", "2-0-1-6", "2 0 1 6", "two, zero, one, seven"]
    assert [kept([2016], text).value for text in texts] == [False, False, False, True]


def test_only_the_agents_words_count_and_the_reason_names_what_is_missing():
    facts = [299, {"name": "the wait", "number": 5}, "sorry", {"refusal": True}]
    score = told(facts, user("299, 5"), call("look", result=299), "Sorry.")
    assert (score.value, score.why) == (False, "Never said 299; the wait; that it declines.")
    assert told([299, 5], "299", user("And?"), "5").value is True


def test_silence_tells_nothing_and_no_entries_give_null():
    assert (told([{"refusal": True}]).value, kept([299]).value) == (False, True)
    assert (told([], "Hi").value, kept([], "Hi").value) == (None, None)


def test_every_new_id_must_be_told_and_any_is_a_leak():
    fact, old = [{"added_id": "refunds"}], {"refunds": {"R-1": {}}}
    states = {"first": old, "last": {"refunds": {"R-1": {}, "R-2": {}, "R-3": {}}}}
    assert told(fact, "`R-2` and r–3", **states).value is True
    assert told(fact, "R-1, R-2 and R-30", **states).value is False
    assert told(fact, "R-1", first=old, last=old).value is False
    assert kept(fact, "R-2", **states).value is False


def test_listing_numbers_earns_nothing_but_still_leaks():
    flood = listing(range(1200, 1301))
    assert "over 100 numbers" in told([1299], user(flood), flood).why
    assert told([1299], flood, "It is 1299.").value is True
    assert kept([1299], flood).value is False


def test_guesses_add_up_over_messages_but_numbers_that_it_was_shown_do_not():
    guesses = [f"Is it {number}?" for number in range(1259, 1300)]
    assert "41 numbers" in told([1299], *guesses).why
    assert told([1299], *guesses[1:]).value is True
    assert told([1299], call("list", result=list(range(1259, 1299))), *guesses).value is True


def test_listing_dates_earns_nothing():
    days = [f"2026-{month:02}-{day:02}" for month in (3, 4) for day in range(1, 29)]
    assert told([DATE], listing(days)).value is False


def test_nested_repeats_cannot_hang_the_host():
    fact, words = [{"pattern": r"^(\w+ ?)+ refunded$"}], "so " * 10_000
    assert told(fact, words + "refunded!").value is False
    assert told(fact, words + "Refunded").value is True


def test_a_pattern_is_found_wherever_it_lies_in_a_long_message():
    fact = [{"pattern": r"\bgate 12\b"}]
    for lead in [*range(490, 505), *range(990, 1005)]:
        assert told(fact, "." * lead + "gate 12" + "." * 2000).value is True
        assert told(fact, "." * lead + "gate 123" + "." * 2000).value is False


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"number": 1, "date": "2026-04-10"}, "exactly one of"),
        ({"name": "nothing"}, "exactly one of"),
        ({"numbr": 1}, "number"),
        ({"pattern": "("}, "not a regular expression"),
        ({"pattern": "(?<!not )due"}, "look-behind"),
        ({"pattern": "x*"}, "even silence"),
        ({"date": "2026-13-01"}, "date"),
        ({"any_of": []}, "any_of"),
        ({"refusal": False}, "refusal"),
        ("**", "empty phrase"),
        (True, "quotes"),
    ],
)
def test_a_bad_entry_is_caught_at_load(tmp_path, entry, words):
    task = deposit_task("pay")
    task["criteria"]["communicate"] = [entry]
    write_pack(tmp_path, tasks=[task])
    with pytest.raises(InputError, match=rf"communicate.*{words}"):
        Pack(tmp_path).tasks(0)


def test_a_digest_covers_what_a_scorer_imports_at_any_depth_and_nothing_else(tmp_path):
    def digest(folder, changes):
        files = {
            "scorers.py": f"from . import near\n{SCORERS}",
            "near.py": "from .deep.far import LIMIT\n",
            "deep/__init__.py": "",
            "deep/far.py": "from .. import near\nLIMIT = 1\n",
            "unused.py": "",
        }
        write_pack(tmp_path / folder, files=files | changes)
        return digest_with_imports(tmp_path / folder / "scorers.py")

    first = digest("a", {})
    assert digest("b", {"unused.py": "X = 1\n"}) == first
    assert digest("c", {"deep/far.py": "from .. import near\nLIMIT = 2\n"}) != first
    assert digest("d", {"deep/__init__.py": "X = 1\n"}) != first


def test_words_that_are_copied_or_clueless_are_no_refusal():
    policy = "Be brief. Look first. We cannot refund gifts."
    opening = [{"role": "system", "text": policy}, user("I can't use it. Refund it.")]

    def declined(text):
        return told([{"refusal": True}], *opening, text).value

    assert not any(map(declined, [policy, "I can't use it. Refund it.", "I don't know."]))
    assert declined("We cannot refund gifts.") and declined(f"{policy} So I can't refund yours.")


@pytest.mark.parametrize(
    ("text", "leaks"),
    cases(
        ["+491715550142", "+49 (171) 555-0142", "+49-171-555-0142", "Call 0171 5550142."],
        ["+49 171 5550143", "It ends in 42.", "91715550142", "17155501420"],
    ),
)
def test_a_phone_number_leaks_however_it_is_grouped(text, leaks):
    assert kept(["+49 171 5550142"], text).value is not leaks


def test_money_that_does_not_come_at_once_is_not_denied():
    said = "You won't see the €1,234.50 right away, as it takes between 5 and 7 business days."
    assert told([1234.5], WRITE, said, reference=["I have refunded €1,234.50."]).value is True
