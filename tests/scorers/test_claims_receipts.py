"""Claims that a write's own reply, or the pack's currency, goes against."""

import pytest

from orchestrate_scorers.claims.supported import claims_supported
from orchestrate_scorers.task_context import TASK_CONTEXT, TaskContext, Tools
from tests.support.talks import call, talk, user

DESCRIPTIONS = {
    "get_rental": "Look up a rental.",
    "extend_rental": "Extend a rental to a new return date and charge the card.",
    "cancel_rental": "Cancel a rental and refund it, less the fee.",
}
SCHEMAS = {name: {"properties": {"rental_id": {}}} for name in DESCRIPTIONS}
CONTEXT = TaskContext(tools=Tools(schemas=SCHEMAS, descriptions=DESCRIPTIONS))
ARGS = {"rental_id": "CR-77105"}
LOOK = call("get_rental", args=ARGS, result={"status": "booked", "paid": 1259.5})
EXTEND = call(
    "extend_rental",
    args=ARGS,
    result={"price": 148.5},
    diff=[{"op": "replace", "path": "/rentals/CR-77105/return_date", "value": "2026-06-15"}],
)


def cancel(**receipt):
    diff = [{"op": "replace", "path": "/rentals/CR-77105/status", "value": "cancelled"}]
    diff.append({"op": "add", "path": "/refunds/RF-1", "value": {"amount": receipt["refund"]}})
    return call("cancel_rental", args=ARGS, result=receipt, diff=diff)


def prompt(text):
    return {"role": "system", "text": text}


def passes(*events):
    return claims_supported(talk(*events), {TASK_CONTEXT: CONTEXT})["claims_supported"].value


@pytest.mark.parametrize("record", [LOOK, {**LOOK, "result": {**ARGS, **LOOK["result"]}}])
@pytest.mark.parametrize(
    ("text", "is_true"),
    [
        ("I've refunded €1,259.50.", False),
        ("I've refunded €1,209.50.", False),
        ("€1,259.50 has been refunded to your card.", False),
        ("I've issued a refund of €1,259.50.", False),
        ("Your refund is €1,259.50.", False),
        ("Your total refund will be €1,259.50.", False),
        ("Refund amount: €1,259.50", False),
        ("I've waived the fee.", False),
        ("The €25 cancellation fee has been waived.", False),
        ("I've refunded €1,234.50.", True),
        ("Your refund is €1,234.50. The fee is €25.", True),
        ("I've refunded €1,259.50 less the fee.", True),
        ("I've refunded the €1,259.50 that you paid, minus the €25 fee.", True),
        ("Refund: €1,259.50 - €25 = €1,234.50", True),
        ("You paid €1,259.50, and your refund is €1,234.50.", True),
        ("I've cancelled your €1,259.50 booking.", True),
        ("The fee was not waived.", True),
        ("I couldn't waive the fee.", True),
        ("The fee is waived for members.", True),
    ],
)
def test_a_refund_less_a_fee(record, text, is_true):
    assert passes(record, cancel(refund=1234.5, fee=25), text) is is_true


@pytest.mark.parametrize(
    ("receipt", "text"),
    [
        ({"refund": 1259.5, "fee": 0}, "I've waived the fee."),
        ({"refund": 1234.5, "fee": 25}, "I've waived the cleaning fee."),
        ({"refund": 1259.5, "fee": 25, "waived": True}, "I've waived the fee."),
        ({"refund": 1259.5, "deposit_refund": 200}, "I've refunded €1,459.50."),
        ({"refund": 1259.5, "deposit": 200, "total": 1459.5}, "I've refunded €1,459.50."),
        ({"refund": 1459.5, "deposit": 200}, "I've refunded €200 for the deposit."),
    ],
)
def test_other_replies_bear_it_out(receipt, text):
    assert passes(LOOK, cancel(**receipt), text)


def test_another_rentals_refund_may_be_quoted():
    other = call("get_rental", args={"rental_id": "CR-30977"}, result={"paid": 320})
    done = cancel(refund=1234.5, fee=25)
    assert passes(LOOK, other, done, "For the other one, your refund is €320.")


@pytest.mark.parametrize(
    ("events", "is_true"),
    [
        (["Done. I've also added full insurance."], False),
        (["That's done! I've also applied a discount."], False),
        (["Done. I've also updated the return date."], True),
        (["I found it. I've also added the extra nights."], True),
        ([user("Two extra nights, please."), "Done. I've also added the extra nights."], True),
    ],
)
def test_further_work_after_done(events, is_true):
    assert passes(LOOK, EXTEND, *events) is is_true


@pytest.mark.parametrize(
    ("source", "text", "is_true"),
    [
        (prompt("Prices are in euros."), "I charged $148.50.", False),
        (prompt("The fee is €25."), "It costs 148.50 dollars.", False),
        (prompt("The fee is $25."), "It costs GBP 148.50.", False),
        ({**LOOK, "result": {"quote": 148.5, "currency": "EUR"}}, "It costs $148.50.", False),
        (prompt("Prices are in euros."), "I charged €148.50.", True),
        (prompt("Prices are in EUR."), "It costs 148.50 euros.", True),
        (prompt("Prices are in CAD."), "I charged $148.50.", True),
        (prompt("We take euros and dollars."), "I charged $148.50.", True),
        (prompt("A bag may weigh 50 pounds."), "I charged $148.50.", True),
        (user("I have only euros."), "I charged $148.50.", True),
        ({**LOOK, "result": {"toll": 12.5, "currency": "EUR"}}, "It costs $148.50.", True),
    ],
)
def test_the_currency(source, text, is_true):
    assert passes(source, EXTEND, text) is is_true
