"""spending.jsonl: what a run has paid, whatever became of its episodes."""

from typing import Any

from pydantic import BaseModel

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
