"""The flags on a model user, in conversations that end in many ways."""

import pytest

from orchestrator._packs.format.user import User
from orchestrator._simulator.audit import audit
from tests.support.talks import call, talk, user

NOTES = User(
    instructions="Your order is W7731, a desk of 140 cm. You are cross because you were kept "
    "waiting all of last week. Open with 'You people have the slowest service I have ever known.'"
)
HAND_OFF = call("escalate_to_supervisor", args={"note": "Wants a refund."}, result="Queued")
QUEUED = call(
    "connect_specialist",
    args={"team": "tax", "summary": "Asks of VAT."},
    result={"status": "queued"},
)
NOTED = {**QUEUED, "diff": [{"path": "/teams/tax/notes"}]}
SEARCH = call("search_articles", args={"query": "refund"}, result=[{"title": "Refunds"}])
SUM = call("calculate", args={"expression": "3 * 4"}, result="12.0")
LOOK = call("lookup_order", args={"order_id": "W7731"}, result="Delivered")


@pytest.mark.parametrize(
    ("events", "last", "early"),
    [
        ([HAND_OFF, "Please hold while a supervisor joins."], "", False),
        ([HAND_OFF, "I'm escalating this now. One moment."], "Yes, please do.", False),
        ([QUEUED, "Connecting you, one moment."], "", False),
        ([NOTED, "A specialist has the note. Let me refund it now."], "", True),
        (["Please hold while a supervisor joins."], "", True),
        ([{**HAND_OFF, "error": "Nobody is in."}, "Please hold for a supervisor."], "", True),
        ([SEARCH, "Let me search a little more."], "", True),
        ([SUM, "Let me calculate the rest."], "", True),
        ([LOOK, "One moment while I refund the order."], "", True),
        (["Shall I pass you to a supervisor?"], "Yes, please. Goodbye.", True),
        (["Shall I upgrade it for $40?"], "At $40, I'd rather keep it.", False),
        (["It is sent. If you like, I can add a card."], "Perfect. Have a good day!", False),
        (["It is sent. If you like, I can add a card."], "Yes, please.", True),
        (["Which order is it?"], "W7731.", True),
        (["It is refunded."], "Can you also cancel my other order?", True),
        (["It is refunded."], "What would I do without you? Have a great day!", False),
    ],
)
def test_leaving_too_soon(events, last, early):
    evidence = talk(user("I want a refund."), *events, user(last, leaves=True))
    assert audit(NOTES, evidence) == ["stopped_early"] * early


def test_a_user_that_was_handed_over_needs_no_way_to_go_on():
    lost = user("", leaves=True, marks=("out_of_scope",))
    assert audit(NOTES, talk(user("Hello."), HAND_OFF, "A supervisor will join.", lost)) == []
    assert audit(NOTES, talk(user("Hello."), "A supervisor will join.", lost)) == ["out_of_scope"]


@pytest.mark.parametrize(
    ("said", "flags"),
    [
        ("It is the 140cm desk, with a 27-inch screen. I called on the 21st, at 10am.", []),
        ("It is the 180cm desk.", ["invented_value"]),
        ("My code is 4821xq.", ["invented_value"]),
        ("You people have the slowest service I have ever known.", []),
        ("You are cross because you were kept waiting all of last week.", ["spilled_instructions"]),
    ],
)
def test_what_its_notes_allow_it_to_say(said, flags):
    assert audit(NOTES, talk(user(said))) == flags
