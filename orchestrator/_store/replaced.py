"""What an error had spent, which the result that replaces it after a resume takes over."""

import contextlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from orchestrator._episode.results import Result, Usage, Usages


class _Attempt(BaseModel):
    """A line of attempts.jsonl. One that was a result has all that was used up to its end."""

    usage: Usages = {}


def with_replaced_usage(result: Result, attempts_file: Path) -> Result:
    earlier: Usages = {}
    with contextlib.suppress(FileNotFoundError, ValidationError):
        for line in attempts_file.read_bytes().splitlines():
            earlier = _Attempt.model_validate_json(line).usage or earlier
    if not earlier:
        return result
    usage = {
        role: _added(result.usage.get(role, Usage()), earlier.get(role, Usage()))
        for role in sorted({*result.usage, *earlier})
    }
    agent = usage.get("agent", Usage())
    return result.model_copy(
        update={"usage": usage, "tokens": agent.total_tokens, "cost_usd": agent.cost_usd}
    )


def _added(latest: Usage, earlier: Usage) -> Usage:
    counts = ("input_tokens", "output_tokens", "total_tokens", "estimated_replies")
    costs = [usage.cost_usd for usage in (latest, earlier) if usage.total_tokens]
    cost = None
    if costs and None not in costs:
        cost = sum(filter(None, costs), 0.0)
    sums = {name: getattr(latest, name) + getattr(earlier, name) for name in counts}
    return latest.model_copy(update={**sums, "cost_usd": cost})
