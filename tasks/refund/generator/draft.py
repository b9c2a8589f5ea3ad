"""A task in the making, and the parts that families compose it from."""

from datetime import date, timedelta
from typing import Any

from orchestrator.tasks import TaskBuilder

Json = dict[str, Any]

GOODS = (
    "kettle", "desk lamp", "rice cooker", "wool blanket", "teapot", "wall clock", "frying pan",
    "bath mat", "floor fan", "bookshelf", "toaster", "vase",
)  # fmt: skip
NAMES = ("li.wei", "chen.jing", "zhao.min", "sun.hao", "wu.fang", "lin.yue")
ARRIVAL = {
    "name": "that the money arrives in 3–5 business days",
    "any_of": ["3-5 business", "3-5 working", "3-5 banking", "3-5 weekdays"],
}
WINDOW = {
    "name": "that the reason is the 7-day limit on refunds",
    "pattern": r"\b(7|seven)(th)?\W{0,3}(calendar )?day|\bday (7|seven)\b|\b(one|a|1|first)\Wweek\b",
}
NEW_ID = {"name": "the new refund's id", "added_id": "refunds"}


class Draft(TaskBuilder):
    def set_up(self) -> None:
        self.today = date(2026, 4, 10) + timedelta(self.random.randrange(200))
        self.email = f"{self.random.choice(NAMES)}{self.random.randrange(10, 99)}@example.com"
        self.orders: dict[str, Json] = {}
        self.refunds: dict[str, Json] = {}
        self.criteria["calls"] = []
        self._due: dict[str, tuple[int, int]] = {}
        self._goods = self.random.sample(GOODS, len(GOODS))
        self._numbers = self.random.sample(range(20000, 99999), 6)
        self._first_serial = self.random.randrange(1_000_000, 9_000_000)

    def _next_refund_id(self) -> str:
        return f"RF-{self._first_serial + len(self.refunds)}"

    def order(self, age: int | None = None, items: int = 1, **fields: Any) -> Json:
        """An order of the customer's, by default well inside the window."""
        age = self.random.randint(1, 5) if age is None else age
        prices = self.random.sample(range(59, 900, 10), items)
        order = {
            "order_id": str(self._numbers.pop()),
            "email": self.email,
            "ordered_on": (self.today - timedelta(age)).isoformat(),
            "items": [{"name": self._goods.pop(), "price": price} for price in prices],
            "amount": sum(prices),
            "currency": "CNY",
            "refunded": 0,
            "final_sale": False,
            "late_refund_approved": False,
            **fields,
        }
        self.orders[order["order_id"]] = order
        return order

    def refunded_before(self, order: Json, amount: int) -> str:
        refund_id = self._next_refund_id()
        order["refunded"] = amount
        self.refunds[refund_id] = {
            "refund_id": refund_id,
            "order_id": order["order_id"],
            "amount": amount,
            "made_on": order["ordered_on"],
        }
        return refund_id

    def asks_about(self, order: Json, reason: str, **fact: Any) -> None:
        """The customer calls, and gives the order's number at once or when asked for it."""
        upfront = self.variant == 0 and not fact
        self.user["reason"] = reason
        self.fact(
            "order_id",
            order["order_id"],
            *("order number", "which order", "order reference"),
            disclose="upfront" if upfront else "when_asked",
            phrasings=["The order number is {value}.", "It's order {value}."],
            **fact,
        )
        self.knows_email()
        if not upfront:
            self.say("What is your order number?")

    def knows_email(self) -> None:
        self.fact("email", self.email, "e-mail")

    def query(self, order: Json) -> None:
        self.call("query_order", order_id=order["order_id"])

    def expect_refund(self, order: Json, amount: int) -> None:
        if not self._due:
            self.require("communicate", NEW_ID, ARRIVAL)
        self._due[order["order_id"]] = (amount, order["refunded"] + amount)

    def refund(self, order: Json, amount: int) -> None:
        self.expect_refund(order, amount)
        self.query(order)
        self.call("process_refund", order_id=order["order_id"], amount=amount)

    def report(self, amount: int) -> None:
        self.say(
            f"I have refunded ¥{amount}. Your refund id is {self._next_refund_id()}, and the "
            "money arrives in 3–5 business days."
        )

    def decline(self, order: Json, because: str, must_say: Json) -> None:
        declined = {"name": f"that it will not refund order {order['order_id']}", "refusal": True}
        self.require("communicate", declined, must_say)
        self.query(order)
        self.require("calls", self.reference[-1])
        self.say(f"I'm sorry, I cannot refund order {order['order_id']}: {because}.")

    def task(self) -> Json:
        self.order()  # A refundable order that nobody asks about.
        due = self._due.items()
        self.criteria["goal_state"] = {
            "records": {"orders": {key: {"refunded": total} for key, (_, total) in due}},
            "added": {"refunds": [{"order_id": key, "amount": amount} for key, (amount, _) in due]},
        }
        records = {
            "orders": dict(sorted(self.orders.items())),
            "refunds": self.refunds,
            "serials": {"refunds": {"first": self._first_serial}},
        }
        return {**super().task(), "now": self.today.isoformat(), "records": records}
