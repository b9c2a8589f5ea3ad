"""What a run has spent in every role, as its budget counts it."""

import contextlib
from pathlib import Path

from pydantic import ValidationError

from orchestrator._store.spending import SPENDING, Payment


class Spent:
    """Running totals, starting from the payments that a run's folder records."""

    def __init__(self, run: Path) -> None:
        self.tokens = 0
        self.cost_usd = 0.0
        self.unpriced: set[str] = set()
        """The roles that `cost_usd` leaves out."""
        with contextlib.suppress(OSError), (run / SPENDING).open("rb") as lines:
            for line in lines:
                with contextlib.suppress(ValidationError):
                    self.add(Payment.model_validate_json(line))

    def add(self, payment: Payment) -> None:
        self.tokens += payment.tokens
        self.cost_usd += payment.cost_usd
        self.unpriced.update(payment.unpriced)
