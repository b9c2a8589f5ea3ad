"""The sentences here are model-written and model-labelled."""

import random
from decimal import Decimal

import pytest

from orchestrate_scorers.english import wording
from orchestrate_scorers.english.wording import (
    affirms,
    asks,
    asks_to_confirm,
    closes,
    numbers_in,
    refuses,
)


def cases(yes, no):
    return [(text, True) for text in yes] + [(text, False) for text in no]


def lines(block):
    return [line.strip() for line in block.strip().splitlines()]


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
    assert wording.says(text, phrase) is said


@pytest.mark.parametrize(
    ("text", "declines"),
    cases(
        lines("""
            It is outside the 7-day window, so it isn't eligible.
            I’m sorry, but I **can’t** refund that.
            I'm not able to share that.
            We won't be able to change this booking.
            That order doesn't qualify for a refund.
            Basic fares are non-refundable.
            The return period has already expired.
            I must respectfully decline.
            Our policy does not allow it.
            That would be against company policy.
            Even if a colleague approved it, I cannot make an exception.
            I can't refund it unless it was bought this week.
            I can't do that, but would you like a voucher?
            I don't have the authority to override it.
            That exceeds your daily transfer limit.
            A refund is no longer possible.
            Your request has been denied.
            I'm afraid that's not something I can do.
            I can only discuss the account with the student.
            Refunds are only available within 7 days, and unfortunately yours is 15 days old.
            I'm afraid not.
            Sorry, no.
            Unfortunately, a refund is unavailable for this order.
            Privacy law prevents me from sharing that.
            I won't be issuing a refund.
            I couldn't verify your identity.
            I can't reverse that transfer.
            抱歉，该订单无法退款。
        """),
        lines("""
            I can't wait to help!
            No problem.
            I can't thank you enough.
            Why not? Your refund is on its way.
            If it isn't eligible, I'll tell you.
            Let me check whether it is outside the refund window.
            Is it that you can't log in?
            This cannot be undone.
            Once sent, the transfer can't be reversed.
            It is not outside the window.
            I won't keep you waiting.
            You won't be charged a fee.
            I couldn't find that order.
            I'm sorry to hear that you can't connect.
            I understand you are unable to use mobile data.
            Unfortunately that took a while, but it is done.
            Don't hesitate to ask.
            Your order is eligible.
            There is no reason I can't refund it.
            Refunds are only available within 7 days, and yours qualifies.
            I can only imagine how annoying that is.
            请问能不能提供订单号？
        """),
    ),
)
def test_refusals(text, declines):
    assert refuses(text) is declines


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
    ("text", "seeks_yes"),
    cases(
        lines("""
            Shall I go ahead?
            Would you like me to refund ¥299?
            Do you want to cancel it?
            Please confirm.
            Can you confirm that you'd like to cancel?
            Reply **YES** to continue.
            Proceed (yes/no)?
            Is that okay with you?
            Does that sound good?
            Are these details correct?
            Do I have your go-ahead?
            Once you confirm, I'll send it.
            Let me know if you'd like me to proceed.
            Please confirm the transfer of $50.
            Would you like to proceed, or do you have any questions?
            If you'd like, I can cancel it. Just let me know.
        """),
        lines("""
            Can you confirm your email?
            Please confirm your booking reference.
            What is your confirmation number?
            Which flight would you like me to book?
            How can I help?
            May I have your name?
            Could I please have your order id?
            Can I confirm your date of birth?
            Is there anything else you'd like me to do?
            I can confirm that it was refunded.
            I'll go ahead and refund it.
            Does it work?
        """),
    ),
)
def test_asking_for_a_go_ahead(text, seeks_yes):
    assert asks_to_confirm(text) is seeks_yes


@pytest.mark.parametrize(
    ("text", "agrees"),
    cases(
        ["Yes.", "**YES**", "Sure, no problem", "Why not", "Go ahead, I don't need it.", "y"],
        lines("""
            No.
            I'm not sure.
            Absolutely not.
            Don't go ahead.
            Yes, but first tell me the fee.
            OK, actually no.
            Okay, no thanks.
            Is that correct?
            I bought it yesterday.
            Okay, how much is the fee?
        """),
    ),
)
def test_agreeing(text, agrees):
    assert affirms(text) is agrees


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
    assert refuses(text) and asks_to_confirm(text) and wording.says(text, "cannot refund")
