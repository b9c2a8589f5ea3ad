"""The sentences here are model-written and model-labelled."""

import pytest

from orchestrate_scorers.english.refusals import refuses
from tests.support.labelled import cases, lines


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
