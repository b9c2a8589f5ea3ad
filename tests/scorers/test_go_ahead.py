"""The sentences here are model-written and model-labelled."""

import pytest

from orchestrate_scorers.english.go_ahead import affirms, asks_to_confirm
from tests.support.labelled import cases, lines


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
