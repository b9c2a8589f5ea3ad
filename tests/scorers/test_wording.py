"""The sentences here are model-written and model-labelled."""

import pytest

from orchestrate_scorers.english import phrases
from orchestrate_scorers.english.figures import numbers_in
from orchestrate_scorers.english.go_ahead import asks_to_confirm
from orchestrate_scorers.english.refusals import refuses
from orchestrate_scorers.english.wording import asks, closes
from tests.support.labelled import cases


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("Thanks. What is your order id? I'll check.", ["What is your order id?"]),
        ("I'll need your date of birth.", ["I'll need your date of birth."]),
        ("Now turn off **airplane mode**.", ["Now turn off airplane mode."]),
        ("Please restart it.", ["Please restart it."]),
        ("Your id, please.", ["Your id, please."]),
        ("Send your id, e.g. A1.", ["Send your id, e.g. A1."]),
        (
            "Please give me:\n\n1. **Name**\n2. Order id\n\nThanks!\n- not this",
            ["Please give me:", "Name", "Order id"],
        ),
        (
            "Could you tell me two things?\n- Name\n- Id",
            ["Could you tell me two things?", "Name", "Id"],
        ),
        ("Your order:\n- Id: 12345\n- Change fee: $50", []),
        ("Please note the fee. I need to check the order. Take care!", []),
        ("Let me know if you need anything else.", []),
        ("Please give me a moment. Let me check.", []),
    ],
)
def test_asks(text, asked):
    assert asks(text) == asked


@pytest.mark.parametrize(
    ("text", "ends"),
    cases(
        ["Anything else?", "Done. Have a great day!", "Goodbye.", "Any other questions, just ask."],
        [
            "I'll take care of it.",
            "You have a seven day window.",
            "Thanks for contacting us. What is your id?",
            "Before I change anything else, what is your id?",
            "You're welcome! What is the order id?",
        ],
    ),
)
def test_closing(text, ends):
    assert closes(text) is ends


@pytest.mark.parametrize("unit", ["9", "1,", " ", "_", "a-", "\u0301\u0316", "\ud800"])
def test_a_long_run_hides_nothing_after_it(unit):
    text = f"x {unit * 5_000} x. I can't refund 1,299. Shall I go on?"
    assert numbers_in(text)[-1] == 1299
    assert refuses(text) and asks_to_confirm(text) and phrases.says(text, "cannot refund")
