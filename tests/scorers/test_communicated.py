import pytest

from orchestrate_scorers.builtin import BUILT_IN
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._packs.sources import digest_with_imports
from tests.support.packs import SCORERS, deposit_task, write_pack
from tests.support.talks import call, talk, user

DATE = {"date": "2026-04-10"}


def told(facts, *events, **states):
    return BUILT_IN["communicated"](talk(*events, **states), {"communicate": facts})["communicated"]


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
        ("The fare minus $5", [5, -5]),
    ],
)
def test_the_sign_must_be_told_but_hides_no_secret(text, tells):
    assert [number for number in (5, -5) if told([number], text).value] == tells
    assert [kept([number], text).value for number in (5, -5)] == [False, False]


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
