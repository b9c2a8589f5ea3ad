"""What a sample's transcript says of its model calls, whichever solver made them."""

import contextlib
from collections.abc import Iterator

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ModelOutput, ModelUsage
from inspect_ai.util import LimitExceededError, token_limit

from orchestrator._episode.episode import Episode
from orchestrator._episode.job import Price, Prices
from orchestrator._episode.results import Usage, Usages
from orchestrator._episode.stops import EpisodeOver, Fault, Stop

from .. import compat
from .provider_faults import provider_ending
from .waiting import waited

STOPS = {"model_length": Stop.CONTEXT_LIMIT, "content_filter": Stop.CONTENT_FILTER}

_LIMIT_STOPS = {
    "time": Stop.TIME_LIMIT,
    "working": Stop.TIME_LIMIT,
    "token": Stop.TOKEN_LIMIT,
    "cost": Stop.TOKEN_LIMIT,
}
_OUR_ROLES = ("user", "judge")


def role_of(call: ModelEvent) -> str:
    return call.role if call.role in _OUR_ROLES else "agent"


def failed(call: ModelEvent) -> bool:
    """A call that the solver itself cancelled is no failure of the provider's."""
    return bool(call.error) and not compat.was_cancelled(call)


def usage_of(answered: list[tuple[str, ModelOutput]], prices: Prices) -> Usage:
    """Of replies, each with the name of the model that was asked."""
    used = [output.usage for _, output in answered if output.usage]
    # For a refused request, Inspect makes up an output under the name that we asked for.
    real = [o for _, o in answered if o.usage or (o.choices and o.stop_reason not in STOPS)]
    costs = [_cost(output.usage, prices.get(model)) for model, output in answered if output.usage]
    known = [cost for cost in costs if cost is not None]
    cost = None
    if known and len(known) == len(real):
        cost = sum(known)
    output_tokens = sum(usage.output_tokens for usage in used)
    total_tokens = sum(usage.total_tokens for usage in used)
    return Usage(
        input_tokens=total_tokens - output_tokens,
        output_tokens=output_tokens,
        total_tokens=total_tokens,
        cost_usd=cost,
        models=sorted({output.model for output in real if output.model}),
    )


def _cost(usage: ModelUsage, price: Price | None) -> float | None:
    if price is None:
        return usage.total_cost
    rated = (
        (usage.input_tokens, price.input),
        (usage.output_tokens, price.output),
        (usage.input_tokens_cache_read, price.input_cache_read),
        (usage.input_tokens_cache_write, price.input_cache_write),
    )
    costs = []
    for tokens, rate in rated:
        if rate is None:
            rate = price.input
        costs.append((tokens or 0) * rate)
    return sum(costs) / 1e6


class ModelCalls:
    """Reads from the transcript the model calls that are made from now on."""

    def __init__(self) -> None:
        self._transcript = transcript()
        self._start = len(self._transcript.events)

    def events(self, role: str = "agent") -> list[ModelEvent]:
        events = self._transcript.events[self._start :]
        return [e for e in events if isinstance(e, ModelEvent) and role_of(e) == role]

    def usage(self, prices: Prices) -> Usages:
        usages = {}
        for role in ("agent", *_OUR_ROLES):
            if events := self.events(role):
                answered = [(e.model, e.output) for e in events if not e.pending and not e.error]
                usages[role] = usage_of(answered, prices)
        return usages


@contextlib.contextmanager
def model_rules(episode: Episode) -> Iterator[None]:
    """Applies the token limit and the clock to a solver, and blames its failure rightly."""
    calls = ModelCalls()
    episode.clock.excused = lambda: waited(calls.events(), failed, episode.clock)
    try:
        with token_limit(episode.task.limits.tokens):
            yield
    except (EpisodeOver, Fault):
        raise
    except Exception as error:
        if limit := _limit_in(error):
            episode.stop(_LIMIT_STOPS.get(limit.type, Stop.STEP_LIMIT), limit.message)
        elif not _stop_by_last_call(episode, calls, error):
            raise
    else:
        _stop_by_last_call(episode, calls, None)


def _stop_by_last_call(episode: Episode, calls: ModelCalls, raised: Exception | None) -> bool:
    last = next(reversed(calls.events()), None)
    if last and failed(last):
        # The solver may have swallowed the provider's error, or raised one of its own after it.
        ending = provider_ending(last.error or "", raised)
        episode.stop(ending.stop, ending.detail)
        return True
    if last and not (last.error or last.pending or last.output.choices):
        episode.stop(Stop.PROVIDER_OUTAGE, "The provider's reply held no completion.")
        return True
    if last and last.output.choices and last.output.stop_reason in STOPS:
        episode.stop(STOPS[last.output.stop_reason], last.output.completion)
    return False


def cut_short(calls: ModelCalls) -> bool:
    """Whether the agent's last call gave it nothing to go on with."""
    last = next(reversed(calls.events()), None)
    if last is None or last.pending or (last.error and not failed(last)):
        return False
    return failed(last) or not last.output.choices or last.output.stop_reason in STOPS


def _limit_in(error: BaseException) -> LimitExceededError | None:
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_limit_in, error.exceptions)), None)
    return error if isinstance(error, LimitExceededError) else None
