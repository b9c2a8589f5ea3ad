"""Reasons to stop a run before its plan is done."""

import time

import structlog

from orchestrator._episode.events import Finished
from orchestrator._episode.results import Result
from orchestrator._episode.stops import Handling, Stop
from orchestrator._settings import BudgetLimits
from orchestrator._store.spending import Payment, Spent

log = structlog.get_logger()

UNCOUNTED = "The agent reported no usage, so --max-cost and --max-tokens do not count it."

_OUTAGE_EPISODES = 50
_OUTAGE_SECONDS = 15 * 60
_HUNG_EPISODES = 2
"""More than one, which might only be slow to answer."""


def is_uncounted(result: Result, limits: BudgetLimits) -> bool:
    """For an agent whose spending we know only from its own reports."""
    is_limited = limits.max_cost is not None or limits.max_tokens is not None
    return is_limited and result.passed is not None and "agent" not in result.usage


class Budget:
    """Counts every role's spending, in this command and in those that it resumes."""

    def __init__(self, limits: BudgetLimits) -> None:
        self._limits = limits
        self._spent = Spent()
        self._has_warned = False

    def add(self, payment: Payment) -> None:
        self._spent.add(payment)

    def expect_usage(self, result: Result) -> None:
        if not self._has_warned and is_uncounted(result, self._limits):
            self._has_warned = True
            log.warning(UNCOUNTED, episode=result.episode_id)

    def spent(self) -> str | None:
        """Why no further episode may start."""
        max_cost, max_tokens = self._limits.max_cost, self._limits.max_tokens
        tokens, cost, unpriced = self._spent.tokens, self._spent.cost_usd, self._spent.unpriced
        if max_tokens is not None and tokens >= max_tokens:
            return f"--max-tokens {max_tokens:,} is reached: {tokens:,} are used. Raise it."
        if max_cost is not None and unpriced:
            return (
                f"--max-cost cannot be kept: the {min(unpriced)}'s model has no price. "
                "What it has spent is unknown, so drop --max-cost, or set --max-tokens instead."
            )
        if max_cost is not None and cost >= max_cost:
            return f"--max-cost {max_cost:g} is reached: ${cost:,.4f} is spent. Raise it."
        return None


class OutageWatch:
    """Notices when so many episodes fail in a row that playing on is pointless."""

    def __init__(self, parallel: int) -> None:
        # One blip can fail every episode in flight, so more than those must fail.
        self._enough = max(_OUTAGE_EPISODES, 2 * parallel)
        self._in_a_row = 0
        self._since = 0.0
        self._hung = 0

    def hopeless(self, finished: Finished) -> str | None:
        """Why the run should stop at once."""
        result = finished.result
        self._hung = self._hung + 1 if finished.provider_hung else 0
        if self._hung >= _HUNG_EPISODES:
            return (
                f"The provider hangs on every call ({result.detail[:300]}). Check the server, "
                "or raise --model-timeout if it is only slow."
            )
        handling = Stop(result.stop_reason).handling  # type: ignore[call-arg]
        if result.stop_reason == Stop.LIMIT_IGNORED:
            return result.detail
        if handling is Handling.ABORT:
            return (
                f"The provider denied access ({result.detail}). "
                "Check the key, the model's name and address, and the account's quota."
            )
        failed = handling is Handling.RETRY or result.stop_reason == Stop.PROVIDER_REJECTED
        self._in_a_row = self._in_a_row + 1 if failed else 0
        if self._in_a_row <= 1:
            self._since = time.monotonic()
        if self._in_a_row >= self._enough or time.monotonic() - self._since > _OUTAGE_SECONDS:
            return (
                f"An outage: the last {self._in_a_row} episodes all failed ({result.detail[:300]})."
            )
        return None
