"""What an agent is written with, whether it is your own function or one that a pack ships."""

from orchestrator._agents.functions.seats import BlockingSeat
from orchestrator._episode.seat import Reply, Seat
from orchestrator._episode.stops import ProviderDown

__all__ = ["BlockingSeat", "ProviderDown", "Reply", "Seat"]
