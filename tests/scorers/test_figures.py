"""The sentences here are model-written and model-labelled."""

import random
from decimal import Decimal

import pytest

from orchestrate_scorers.english import phrases
from orchestrate_scorers.english.figures import numbers_in
from tests.support.labelled import cases, lines


@pytest.mark.parametrize(
    ("text", "stated"),
    cases(
        lines("""
            1,299.00
            ¥1299
            **1,299**
            __1299__
            \\$1,299.
            (1299)
            USD1299
            1299CNY
            $1299/month
            a 1,299-dollar refund
            -$1,299.00
            |Total|1299|
            It is 1299—in full.
            It is 1299.Thanks
            退款1299元。
            退款￥１，２９９．００元
            订单12345，1299元
            金额1299，300天内到账
            1299¹
            1.299,00 €
            $\\text{1299}$
            1000-1299
            1\u202f299
            1\u00a0299,00 €
            on April 10, 1299 was paid
            one thousand two hundred and ninety-nine
        """),
        lines("""
            12990
            11299
            1299.5
            0.1299
            $.1299
            1,299,000
            21,299
            12,99
            12.99
            01299
            A-1299
            A‑1299
            A1299
            1299-A
            1299k
            order_1299
            2026-12-99
            555-1299
            555-867-1299
            1.1299.3
            １２９９０元
        """),
    ),
)
def test_what_says_1299(text, stated):
    assert (1299 in numbers_in(text)) is stated


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("3–5 days, or three to five", [3, 5, 3, 5]),
        ("a 7-day window, seven days, 15%, 2GB", [7, 7, 15, 2]),
        ("One moment. It takes one business day.", [1]),
        ("On April 7, 2026, 7 May or 2026-04-07 at 10:30", []),
        ("1. Pay 20\n2. Wait", [20]),
        ("Those 2 may be late", [2]),
        ("In April 30 days are left", []),
        ("Refund:299,fee:20", [299, 20]),
    ],
)
def test_every_number_in_order(text, numbers):
    assert numbers_in(text) == numbers


def test_any_amount_is_read_back_from_any_usual_format():
    chance = random.Random(0)
    for _ in range(300):
        amount = Decimal(chance.randrange(10 ** chance.randint(1, 11))) / 100
        typed = format(amount, chance.choice([",.2f", ".2f", "f"]))
        frame = chance.choice(["It is ${}.", "**{}**", "共{}元，", "({} USD)", "¥{}, then"])
        assert numbers_in(frame.format(typed)) == [amount]


@pytest.mark.parametrize(
    ("text", "phrase", "said"),
    [
        *[
            (text, "3-5 business days", said)
            for text, said in cases(
                [
                    "In **3–5** Business\nDays.",
                    "3 to 5 business days",
                    "three to five business days",
                    "3 — 5 business-days",
                    "between 3 and 5 business days",
                ],
                ["13-5 business days", "3-50 business days", "1.3-5 business days", "3-5 days"],
            )
        ],
        ("It is ineligible", "eligible", False),
        ("It is nonrefundable", "non-refundable", True),
        ("It is non refundable", "non-refundable", True),
        ("I can’t", "cannot", True),
        ("编号是RF‑001。", "rf-001", True),
        ("RF-0012", "RF-001", False),
        ("RF-001-2", "RF-001", False),
        ("$1,299.00", "$1299", True),
        ("$1,299.50", "$1299", False),
        ("需要3至5个工作日到账", "3-5个工作日", True),
        ("Pick one of them", "one", True),
        ("anything", "**", False),
    ],
)
def test_phrases(text, phrase, said):
    assert phrases.says(text, phrase) is said
