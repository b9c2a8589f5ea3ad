"""spending.jsonl: what a run has paid, whatever became of its episodes."""

import contextlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from orchestrator._episode.results import Usages

SPENDING = "spending.jsonl"


class Payment(BaseModel):
    """A line of spending.jsonl: what one attempt used, in every role."""

    episode_id: str
    tokens: int
    cost_usd: float
    unpriced: list[str] = []
    """The roles that `cost_usd` leaves out."""

    @classmethod
    def between(cls, episode_id: str, before: Usages, after: Usages) -> "Payment":
        def total(field: str) -> Any:
            now, then = (sum(getattr(u, field) or 0 for u in us.values()) for us in (after, before))
            return max(now - then, 0)

        return cls(
            episode_id=episode_id,
            tokens=total("total_tokens"),
            cost_usd=total("cost_usd"),
            unpriced=[role for role, u in after.items() if u.total_tokens and u.cost_usd is None],
        )


class Spent:
    """Running totals of payments, in every role."""

    def __init__(self) -> None:
        self.tokens = 0
        self.cost_usd = 0.0
        self.unpriced: set[str] = set()
        """The roles that `cost_usd` leaves out."""

    @classmethod
    def so_far(cls, run: Path) -> "Spent":
        """As the run's folder records it."""
        spent = cls()
        with contextlib.suppress(OSError), (run / SPENDING).open("rb") as lines:
            for line in lines:
                with contextlib.suppress(ValidationError):
                    spent.add(Payment.model_validate_json(line))
        return spent

    def add(self, payment: Payment) -> None:
        self.tokens += payment.tokens
        self.cost_usd += payment.cost_usd
        self.unpriced.update(payment.unpriced)
