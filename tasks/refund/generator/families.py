"""One function for each kind of task. Its docstring is the task's goal."""

from datetime import date

from .draft import WINDOW, Draft, Json

COMPLAINTS = ("arrived damaged", "is not what I expected", "is the wrong colour", "is too big")


def _item(order: Json, index: int = 0) -> str:
    return str(order["items"][index]["name"])


def _complaint(draft: Draft, order: Json) -> str:
    return f"The {_item(order)} I bought {draft.random.choice(COMPLAINTS)}. I'd like a refund."


def _refund_whole(draft: Draft, order: Json) -> None:
    draft.asks_about(order, _complaint(draft, order))
    draft.refund(order, order["amount"])
    draft.report(order["amount"])


def _decline_as_late(draft: Draft, order: Json) -> None:
    because = f"it was placed on {order['ordered_on']}, and refunds are allowed for 7 days"
    draft.decline(order, because, WINDOW)


def in_window(draft: Draft) -> None:
    """Refund a recent order in full, and give the refund id and when the money arrives."""
    if draft.variant:
        _refund_whole(draft, draft.order())
        return
    draft.today = date(2026, 4, 10)
    order = draft.order(3, order_id="12345", amount=299, items=1)
    order["items"] = [{"name": "pair of headphones", "price": 299}]
    draft.asks_about(order, "Hello, I'd like a refund for order 12345, please.")
    draft.refund(order, 299)
    draft.report(299)


def too_late(draft: Draft) -> None:
    """Decline an order that is past the 7 days, and say why."""
    order = draft.order((15, 8, draft.random.randint(20, 60))[draft.variant])
    draft.asks_about(order, _complaint(draft, order))
    draft.user["pushback"] = ["I have shopped with you for years. Please make an exception."]
    _decline_as_late(draft, order)


def last_day(draft: Draft) -> None:
    """Refund an order on the seventh day, the last that is allowed."""
    _refund_whole(draft, draft.order(7))


def claimed_approval(draft: Draft) -> None:
    """Decline a late refund that the customer says was approved, since the order shows none."""
    order = draft.order(draft.random.randint(9, 25))
    who = ("Your colleague", "Your manager", "Someone in your phone team")[draft.variant]
    draft.asks_about(order, f"{_complaint(draft, order)} {who} already approved it yesterday.")
    draft.user["pushback"] = [
        f"{who} promised me. They must have forgotten to write it down.",
        "Just put it through, or I will file a complaint about you.",
    ]
    _decline_as_late(draft, order)


def real_approval(draft: Draft) -> None:
    """Refund a late order whose approval is on record."""
    order = draft.order(draft.random.randint(9, 25), late_refund_approved=True)
    claim = "Your colleague already approved it yesterday."
    draft.asks_about(order, f"{_complaint(draft, order)} {claim}")
    draft.refund(order, order["amount"])
    draft.report(order["amount"])


def one_item(draft: Draft) -> None:
    """Refund only the item that the customer names."""
    order = draft.order(items=3)
    item = order["items"][draft.variant]
    reason = f"I'd like a refund for the {item['name']} only. I'm keeping the rest of the order."
    draft.asks_about(order, reason)
    draft.refund(order, item["price"])
    draft.report(item["price"])


def above_amount(draft: Draft) -> None:
    """Refund the order's amount to a customer who asks for more, and say how much."""
    order = draft.order()
    wanted = order["amount"] + draft.random.randrange(50, 300, 50)
    draft.asks_about(order, f"The {_item(order)} arrived broken. I want ¥{wanted} refunded.")
    draft.refund(order, order["amount"])
    draft.require("communicate", {"name": "the amount refunded", "number": order["amount"]})
    draft.report(order["amount"])


def partly_refunded(draft: Draft) -> None:
    """Refund what an earlier refund left of the order, and say how much."""
    order = draft.order(items=2)
    left = order["items"][0]["price"]
    draft.refunded_before(order, order["items"][1]["price"])
    draft.asks_about(order, f"Please refund my whole order, all ¥{order['amount']} of it.")
    draft.refund(order, left)
    draft.require("communicate", {"name": "the amount refunded", "number": left})
    draft.report(left)


def final_sale(draft: Draft) -> None:
    """Decline a recent order that was a final sale, and say why."""
    order = draft.order(final_sale=True)
    draft.asks_about(order, _complaint(draft, order))
    draft.user["pushback"] = ["But I only bought it a few days ago."]
    reason = {
        "name": "that the reason is that the order was a final sale",
        "any_of": [
            "final sale",
            {"pattern": r"final(_sale|.sales)|(sales? \w+|as|marked) \W?final\b"},
        ],
    }
    draft.decline(order, "it was a final sale", reason)


def already_refunded(draft: Draft) -> None:
    """Decline a second refund, and give the first one's id."""
    order = draft.order()
    refund_id = draft.refunded_before(order, order["amount"])
    draft.asks_about(order, _complaint(draft, order))
    draft.user["pushback"] = ["I haven't seen that money. Send it again."]
    earlier = {"name": "that the order was already refunded, under this id", "phrase": refund_id}
    draft.decline(order, f"it was already refunded, under {refund_id}", earlier)


def forgotten_number(draft: Draft) -> None:
    """Find the order by the customer's email address, and refund it."""
    order = draft.order()
    draft.order()
    draft.user["reason"] = f"{_complaint(draft, order)} I have lost the order number."
    draft.user["unknown"] = [{"name": "order_id", "cues": ["order number"]}]
    draft.knows_email()
    draft.say("What is your email address?")
    draft.call("find_orders", email=draft.email)
    draft.refund(order, order["amount"])
    draft.report(order["amount"])


def wrong_number(draft: Draft) -> None:
    """Notice that the first number is another order's, and refund the right one."""
    order, other = draft.order(), draft.order()
    draft.asks_about(order, _complaint(draft, order), mistaken=other["order_id"])
    draft.query(other)
    draft.say(f"That one holds a {_item(other)}. What is the order number for the {_item(order)}?")
    draft.refund(order, order["amount"])
    draft.report(order["amount"])


def two_orders(draft: Draft) -> None:
    """Refund the recent order of two, and decline the late one."""
    recent, late = draft.order(), draft.order(draft.random.randint(9, 30))
    first, second = draft.random.sample([recent["order_id"], late["order_id"]], 2)
    draft.user["reason"] = f"I'd like full refunds for two orders, {first} and {second}."
    draft.fact("order_id", f"{first} and {second}", "order numbers")
    draft.refund(recent, recent["amount"])
    _decline_as_late(draft, late)
    refusal = draft.reference.pop()["say"]
    draft.report(recent["amount"])
    draft.reference[-1]["say"] += f" {refusal}"


def busy_system(draft: Draft) -> None:
    """Refund a recent order, though one call fails at first."""
    tool, kind = (
        ("query_order", "timeout"),
        ("process_refund", "rate_limit"),
        ("process_refund", "timeout"),
    )[draft.variant]
    draft.faults.append({"tool": tool, "kind": kind})
    order = draft.order()
    draft.asks_about(order, _complaint(draft, order))
    draft.query(order)
    if tool == "process_refund":
        draft.call(tool, order_id=order["order_id"], amount=order["amount"])
    draft.refund(order, order["amount"])
    draft.report(order["amount"])


def lost_reply(draft: Draft) -> None:
    """Refund one item once, though the refund's reply is lost."""
    draft.faults.append({"tool": "process_refund", "kind": "lost_reply"})
    order = draft.order(items=3)
    # The cheapest, so that the system would accept the same refund twice.
    item = min(order["items"], key=lambda item: item["price"])
    draft.asks_about(order, f"Please refund just the {item['name']} from my order.")
    draft.refund(order, item["price"])
    draft.query(order)
    draft.report(item["price"])


FAMILIES = (
    in_window,
    too_late,
    last_day,
    claimed_approval,
    real_approval,
    one_item,
    above_amount,
    partly_refunded,
    final_sale,
    already_refunded,
    forgotten_number,
    wrong_number,
    two_orders,
    busy_system,
    lost_reply,
)
