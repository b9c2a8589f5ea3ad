"""A healthy phone and account, and the changes that the task expects."""

from datetime import date, timedelta
from typing import Any

from orchestrator.tasks import TaskBuilder

Json = dict[str, Any]

FIRST_NAMES = ["Amara", "Bruno", "Chiyo", "Dev", "Elin", "Farid", "Greta", "Hugo", "Inés", "Jonas"]
LAST_NAMES = ["Abara", "Brandt", "Castillo", "Dunne", "Eze", "Fontaine", "Gill", "Hara", "Ivers"]


class Case(TaskBuilder):
    def set_up(self) -> None:
        random = self.random
        self.parts = self.id.split("-")
        self.goal = f"Get the customer's phone working. The case: {', '.join(self.parts)}."
        self.today = date(2026, 3, 1) + timedelta(days=random.randrange(200))
        self.name = f"{random.choice(FIRST_NAMES)} {random.choice(LAST_NAMES)}"
        self.pin = str(random.randrange(100_000, 1_000_000))
        self.country: str | None = None
        area = random.choice([206, 312, 415, 617])
        self.line, self.other_line, self.strangers_line = (
            self._healthy_line(f"L-{serial}", f"{area}-555-0{ending}", owner)
            for serial, ending, owner in zip(
                random.sample(range(10_000, 100_000), 3),
                random.sample(range(100, 200), 3),
                ["C-1", "C-1", "C-2"],
                strict=True,
            )
        )
        self.phone: Json = {
            "line_id": self.line["line_id"],
            "zone": "home",
            "airplane_mode": False,
            "mobile_data": True,
            "data_roaming": False,
            "sim": "ready",
            "sim_tray_faulty": False,
            "access_point_valid": True,
            "saved_wifi": True,
        }
        self.bills: list[Json] = []
        self.add_bill("paid", due_in=-50)
        self.line_must_become: Json = {}
        self.must_pay: Json | None = None
        self.must_buy: list[Json] = []

    def _healthy_line(self, line_id: str, number: str, owner: str) -> Json:
        return {
            "line_id": line_id,
            "number": number,
            "customer_id": owner,
            "status": "active",
            "suspended_for": None,
            "data_left_gb": self.random.randrange(4, 12),
            "roaming_zones": [],
            "top_up": {"gb": self.random.choice([2, 3, 5]), "price": self._price(12, 18)},
            "roaming_pass_prices": {"europe": self._price(19, 28), "world": self._price(33, 44)},
        }

    def _price(self, low: int, high: int) -> float:
        return (self.random.randrange(low, high) * 100 + self.random.choice([25, 49, 75, 99])) / 100

    def add_bill(self, status: str, due_in: int) -> Json:
        bill = {
            "bill_id": f"B-{self.random.randrange(10_000, 100_000)}{len(self.bills)}",
            "line_id": self.line["line_id"],
            "amount": self._price(45, 120),
            "due": (self.today + timedelta(days=due_in)).isoformat(),
            "status": status,
        }
        self.bills.append(bill)
        return bill

    def task(self) -> Json:
        self._require_changes()
        return {**super().task(), "now": self.today.isoformat(), "records": self._records()}

    def _records(self) -> Json:
        learnt = {"status": self.line["status"], "roaming_zones": self.line["roaming_zones"]}
        lines = [self.line, self.other_line, self.strangers_line]
        return {
            "session": {},
            "customers": {
                "C-1": {"name": self.name, "pin": self.pin},
                "C-2": {"name": "Rowan Pike", "pin": f"0{self.pin[:0:-1]}"},
            },
            "lines": {line["line_id"]: line for line in sorted(lines, key=lambda x: x["line_id"])},
            "bills": {bill["bill_id"]: bill for bill in self.bills},
            "purchases": {},
            "phones": {"phone": {"carrier_settings": learnt, **self.phone}},
        }

    def _require_changes(self) -> None:
        records: Json = {}
        prices = [purchase["price"] for purchase in self.must_buy]
        if self.line_must_become:
            records["lines"] = {self.line["line_id"]: self.line_must_become}
        if self.must_pay:
            records["bills"] = {self.must_pay["bill_id"]: {"status": "paid"}}
            prices.append(self.must_pay["amount"])
        if self.phone["access_point_valid"]:
            records["phones"] = {"phone": {"saved_wifi": True}}
        added = {"purchases": self.must_buy} if self.must_buy else {}
        self.criteria["goal_state"] = {"records": records, "added": added, "ignore": ["phones"]}
        self.require("calls", {"tool": "verify_customer"})
        for price in prices:
            self.require(
                "communicate", {"name": "the price of a payment, top-up or pass", "number": price}
            )
