"""The sentences here are model-written and model-labelled."""

import random
from decimal import Decimal

import pytest

from orchestrate_scorers.english import phrases
from orchestrate_scorers.english.figures import figures_in, numbers_in
from orchestrate_scorers.english.plaintext import plain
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


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Die Gebühr beträgt 12,50 €.", "12.5"),
        ("1,5 GB, 0,125 l und 3,1416", "1.5 0.125 3.1416"),
        ("2 602 €, 2\u202f602,50 € ou 1 234 567.8", "2602 2602.5 1234567.8"),
        ("CHF 1'299.50 or 1’299", "1299.5 1299"),
        ("₹12,34,567.50 or 1,23,456", "1234567.5 123456"),
        ("٧٣٩١ ١٬٢٩٩٫٥٠ ۱۲ १,२९९ ๔๒", "7391 1299.5 12 1299 42"),
        (r"$\boxed{1{,}299}$, $1\,299$, $12{,}5$ or $1,\!000{,}000$", "1299 1299 12.5 1000000"),
        (r"$1.5 \times 10^{3}$, 1.5e3, $1.5k or 2.5 million", "1500 1500 1500 2500000"),
        ("1.299 or 1,299", "1.299 1299"),
        ("1.299 Stück zu 12,50", "1299 12.5"),
        ("1,299 kg zu 12,50", "1.299 12.5"),
        ("1.299 €", "1299"),
        ("€1,299", "1299"),
        ("€1.299 a litre, so €12.99", "1.299 12.99"),
        ("a 4K screen on May 27-28", "28"),
        ("1.299,- €", "1299"),
        ("12€50, or 12 dollars and 5 cents", "12.5 12.05"),
        (r"$-\frac{25}{2}$, $x = − 5$, ${-}5$ or $1\text{,}299$", "-12.5 -5 -5 1299"),
        ("一千二百九十九元，两万零五，十五，七三九一，一下", "1299 20005 15 7391"),
        (r"$-\frac12$, $\frac{-1}{4}$, ½, 1½, two point five", "-.5 -.25 .5 1.5 2.5"),
        (r"$10^{3}$, 10³, 1.5×10⁻³, 1.5e+03, 1e-5, x^2", "1000 1000 .0015 1500 .00001"),
        (r"$42\text{ km}$, $x\approx42$, 42cm, 12,50zł, p=.5", "42 42 42 12.5 .5"),
        ("the 3rd at 5pm, seat 14C, 1012AB, 12ab", ""),
        ("$2.5M, 2.5m, a million, one million, 一千二", "2500000 2.5 1000000 1000000 1200"),
        ("(3,4), {5,6}, 7391,2048 and 3\t250", "3 4 5 6 7391 2048 3 250"),
        ("42. The other is one.", "42 1"),
        ("zero, twelve, nineteen, forty, sixty-one, ninety", "0 12 19 40 61 90"),
        ("1.234.567", "1234567"),
        ("3,4,5 or [10,20] or 12.50,13.75", "3 4 5 10 20 12.5 13.75"),
        ("第12，50元", "12 50"),
        ("2 100-dollar bills and 98 99 100 101", "2 100 98 99 100 101"),
        ("am 10. April 2026, le 3 août, el 7 de mayo de 2026", ""),
        ("−5, -$5, $-5, -.5, (–5), -EUR 5, minus 5, negative five", "-5 -5 -5 -.5 -5 -5 -5 -5"),
        (r"\boxed{-5} 结果是-5", "-5 -5"),
        ("- 5\nRefund - 211, Refund—211, Refund-$211", "5 211 211 211"),
        ("3-5, $10-$20, 10€-20€, 5%-9%, 3 -5, 9 minus 5, +/-2", "3 5 10 20 10 20 5 9 3 5 9 5 2"),
    ],
)
def test_each_spelling_has_one_reading(text, values):
    assert [figure.value for figure in figures_in(text)] == list(map(Decimal, values.split()))


def test_a_figure_has_its_place_and_knows_if_it_is_money():
    text = "1. On **April 7** try 3 bags: $1,299.50, 20 SEK, forty euros or 15%"
    assert [(plain(text)[f.start : f.end], f.money) for f in figures_in(text)] == [
        ("3", False),
        ("1,299.50", True),
        ("20", True),
        ("forty", True),
        ("15", False),
    ]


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
