"""How long an agent has waited on its provider, which is not the agent's time."""

import time
from collections.abc import Callable, Iterable, Sequence

from inspect_ai.event import ModelEvent

from orchestrator._episode.clock import AgentClock

Span = tuple[float, float]
_LONGEST_WAIT_SECONDS = 3600


def waited(
    calls: Sequence[ModelEvent],
    failed: Callable[[ModelEvent], bool],
    clock: AgentClock,
    delays: Iterable[Span] = (),
) -> float:
    """Seconds in failed attempts and back-off, without the stalls that the clock never counted.

    A call in flight counts too, until it answers: only then do we know that it was slow
    rather than lost, and so the agent's time rather than the provider's. An agent that acts
    meanwhile was not waiting for it. `delays` are waits that the calls may not show.
    """
    now = answered_at = time.time()
    spans, working = list(delays), []
    for call in reversed(calls):
        began = call.timestamp.timestamp()
        if failed(call):
            spans.append((began, min(answered_at, began + _LONGEST_WAIT_SECONDS)))
        elif not call.error and not (call.pending and clock.acting):
            answered_at = call.completed.timestamp() if call.completed else now
            spans.append((began, answered_at))
            if not call.pending:
                working.append((answered_at - (call.output.time or 0), answered_at))
    return max(_covered(spans, clock) - _covered(working, clock), 0)


def _covered(spans: list[Span], clock: AgentClock) -> float:
    """Calls that overlap share their time."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += clock.between(max(start, reached), end)
        reached = max(reached, end)
    return total
