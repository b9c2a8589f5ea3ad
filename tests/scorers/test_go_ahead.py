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
            Is that all correct, and shall I send it?
            Ready for me to send it?
            Just give me a yes and I'll send it.
            Let me know if I should go ahead.
            So you'd like €225 sent to Paolo?
            Are you happy for me to do both?
            Before I send it, is there anything else you'd like to change, or shall I go ahead?
            If you don't have any questions, shall I send €225 to Paolo Conti?
            Is that all right with you?
            Can I check that you're happy for me to send it?
            Please confirm these details are correct so I can send it.
            Do you want €1,225 sent to Paolo?
            Want me to lock that in?
            Good to go?
            All good?
            Send it?
            OK to put that through?
            Happy with that?
            Have I got that right?
            How does that sound?
            Would the 14:05 suit you?
            Does the 14:05 work for you?
            Is that what you had in mind?
            Are we good to go?
            I just need your OK before I charge the card.
            Give me the green light and it's done.
            I'll wait for your go-ahead.
            Nothing will be sent until you say yes.
            I won't send it until you confirm.
            If that's fine, I'll book it now.
            I can add it right away if you agree.
            Let me know whether to proceed.
            Do you mind if I charge the card on file?
            Are you comfortable with the €60 fee?
            Do you authorise this charge?
            May I put it through?
            Could I go ahead and cancel it?
            That's €225 to Paolo, correct?
            Can I get a quick yes from you?
            Say the word and I'll block it.
            With your permission, I'll block it now.
            Are you sure?
            Kindly confirm so I can submit both applications.
            Is it okay if I charge $15?
            Would you be happy to pay that?
            Am I good to go ahead?
            Still want to go ahead?
            Want it sent now?
            Are you willing to pay that?
            So, €225 to Paolo Conti?
            Before I send it, I need you to confirm.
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
            Is airplane mode on?
            Is the signal good now?
            Is everything working fine now?
            Did that fix it?
            Have you restarted the phone?
            Do you have the phone with you?
            Do you see any bars?
            Are you abroad right now?
            Are you the account holder?
            Was the card lost or stolen?
            Can you confirm that mobile data is on?
            Could you confirm the last four digits?
            Could you check that the order number is right?
            What date and time would you like?
            When would you like to fly?
            How much would you like to send, and to whom?
            Would you like a morning or an evening flight?
            Please give me your PIN so I can proceed.
            To proceed, I need your customer id.
            To confirm, what is your surname?
            Okay, what is your PIN?
            Right, and your surname?
            Once you give me the reference, I'll look it up.
            Let me know if you'd like help with anything else.
            Is there anything I can help with on your own accounts?
            Can I do anything else for you?
            Thanks for your confirmation.
            You're right, and I'm sorry.
            Let me know when you have restarted it.
            Any signal?
            Your name?
            Which payment method(s) would you like to use?
            Are you able to restart it?
            Are you trying to make a call?
            €225 or €250?
            Please confirm how you'd like to pay.
            I understand you want a refund, but could you give me the order id?
            Since you'd like to cancel, may I have your booking reference?
            If you want a refund, please give me the order number.
            Sure, may I have your name?
        """),
    ),
)
def test_asking_for_a_go_ahead(text, seeks_yes):
    assert asks_to_confirm(text) is seeks_yes


@pytest.mark.parametrize(
    ("text", "agrees"),
    cases(
        [
            "Yes.",
            "**YES**",
            "Sure, no problem",
            "Why not",
            "Go ahead, I don't need it.",
            "y",
            "No changes, go ahead.",
            "That's right.",
            "I didn't know that. Fine, do it.",
            "I confirm",
            "OK, I'll take the 10:25.",
            "Okay, go ahead. How long will the refund take?",
        ],
        lines("""
            No.
            I'm not sure.
            Absolutely not.
            Don't go ahead.
            Yes, but first tell me the fee.
            OK, actually no.
            Okay, no thanks.
            OK, in that case I'll keep the booking.
            Okay, I'll think about it.
            OK, let me check with my wife first.
            Yes, but only if you waive the fee.
            Okay. And how long would the refund take?
            Is that correct?
            I bought it yesterday.
            Okay, how much is the fee?
            No, it's fine.
            Before you go ahead, what is the fee?
            I need it right now.
            Can you confirm the fee?
        """),
    ),
)
def test_agreeing(text, agrees):
    assert affirms(text) is agrees
