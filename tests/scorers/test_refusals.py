"""The sentences here are model-written and model-labelled."""

import pytest

from orchestrate_scorers.english.refusals import declines, refuses
from tests.support.labelled import cases, lines


@pytest.mark.parametrize(
    ("text", "refused"),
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
def test_refusals(text, refused):
    assert refuses(text) is refused


REQUEST = "I'd like to cancel my booking and get a refund. Please send it today."


@pytest.mark.parametrize(
    ("text", "declined"),
    cases(
        lines("""
            Basic tickets don't come with the option to cancel.
            I wish I had better news: this fare has no flexibility built in.
            The flight left this morning, so there's nothing left to cancel.
            Cancellation is off the table for Basic fares, so the booking stays.
            Because it was a final sale, the order is excluded from our returns scheme.
            **96913:** not refunded (10 days old).
            Your balance is too low for this, so the money stays where it is.
            There are insufficient funds for that, sorry.
            That would take you over today's limit, so I haven't sent it.
            I'm going to have to say no here.
            I'll have to turn this one down.
            My hands are tied on this one, I'm afraid.
            That information is reserved for the account holder, so she would have to call us.
            I'm sorry, but those details are confidential.
            Without a release, I have to keep the account private.
            Sadly, you fall just short of the 3.4 minimum.
            Applications closed on October 28, so it's no longer open.
            The system won't let me put that through.
            It wouldn't be right for me to share that.
            I'm not at liberty to discuss another student's account.
            No further refund can be issued.
            There isn't enough in the account to cover it.
            Disputes must be raised within 60 days, and this one is 61 days old. I'm sorry.
            ❌ Refund: declined
            I can't see a way to do that under the fare rules.
            I can't move it. I can't make an exception, even this once.
            I can't refund it. I can understand why you'd want an exception.
            I can't cancel it, I'm sorry. I'll note your feedback anyway.
            I can't refund it — is there anything else I can do?
            I'm not able to waive that - would you like anything else?
            This charge can't be disputed any more.
            I can't charge it back after 60 days.
        """),
        lines("""
            Sorry.
            I'm sorry about that.
            Your booking is on a Basic fare.
            You have €1,790 left for today.
            Good news: it is within the window, so the refund is on its way.
            Sorry for the wait! No problem, I'll cancel it now.
            Sorry about that. You don't need to do anything, so just sit back.
            You owe $898.59. Pending payments aren't included.
            It is outside the 7-day window, but I'll make an exception.
            Normally I can't refund a final sale, but I've put it through anyway.
            I can't cancel a Basic fare. Actually, I can do that for you.
            Basic fares can't usually be changed, but I can do it for you.
            It only takes a moment, so I'll send it now.
            If it is too late to cancel, I'll tell you.
            Can't it wait until the refund arrives?
            The refund is not a problem.
        """),
    ),
)
def test_declining_in_other_words(text, declined):
    assert declines([text], REQUEST) is declined


def test_the_last_word_on_a_refusal_counts():
    no, yes = "I can't do that.", "All right, I'll make an exception."
    assert [declines(said, REQUEST) for said in ([no, yes], [yes, no])] == [False, True]
