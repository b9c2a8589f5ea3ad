"""What a sample's transcript says of its model calls, whichever solver made them."""

import contextlib
from collections.abc import Callable, Iterator

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ModelOutput
from inspect_ai.util import LimitExceededError, token_limit

from orchestrator._episode.episode import Episode
from orchestrator._episode.stops import Ending, EpisodeOver, Fault, Stop

from .failures import failed, recorded_ending
from .waiting import Span, waited

STOPS = {"model_length": Stop.CONTEXT_LIMIT, "content_filter": Stop.CONTENT_FILTER}
"""The reasons of replies that nobody hears, and after which there is no going on."""
CUT = Ending(Stop.OUTPUT_LIMIT, "The last reply was cut by the cap on output tokens.")

_LIMIT_STOPS = {
    "time": Stop.TIME_LIMIT,
    "working": Stop.TIME_LIMIT,
    "token": Stop.TOKEN_LIMIT,
    "cost": Stop.TOKEN_LIMIT,
}
_OUR_ROLES = ("user", "judge")


def role_of(call: ModelEvent) -> str:
    return call.role if call.role in _OUR_ROLES else "agent"


class ModelCalls:
    """Reads from the transcript the model calls that the agent makes from now on."""

    def __init__(self) -> None:
        self._transcript = transcript()
        self._start = len(self._transcript.events)

    def events(self) -> list[ModelEvent]:
        events = self._transcript.events[self._start :]
        return [e for e in events if isinstance(e, ModelEvent) and role_of(e) == "agent"]

    def last(self) -> ModelEvent | None:
        return next(reversed(self.events()), None)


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
        elif not _stop_by_last_call(episode, calls):
            raise
    else:
        _stop_by_last_call(episode, calls)
        _note_cut_reply(episode, calls)


def excuse_only_outages(episode: Episode, delays: Callable[[], list[Span]]) -> None:
    """For an agent that can make a call fail at will, and work on while it seems to wait."""

    def is_outage(call: ModelEvent) -> bool:
        return failed(call) and recorded_ending(call).stop is Stop.PROVIDER_OUTAGE

    calls = ModelCalls()
    episode.clock.excused = lambda: waited(calls.events(), is_outage, episode.clock, delays())


def unheard_ending(output: ModelOutput) -> Ending | None:
    """For an overflow or a filtered reply, whose text nobody heard."""
    if output.choices and output.stop_reason in STOPS:
        return Ending(STOPS[output.stop_reason], output.completion)
    return None


def ending_of(call: ModelEvent) -> Ending | None:
    """None unless the call gave the agent nothing to go on with."""
    if failed(call):
        return recorded_ending(call)
    return unheard_ending(call.output)


def _stop_by_last_call(episode: Episode, calls: ModelCalls) -> bool:
    """Whether that call failed. The solver may have swallowed its error, or raised its own after it."""
    last = calls.last()
    if last is None:
        return False
    if ending := ending_of(last):
        episode.stop(ending.stop, ending.detail)
    return failed(last)


def _note_cut_reply(episode: Episode, calls: ModelCalls) -> None:
    """An episode that ends on a cut reply did not end because the agent had finished."""
    last = calls.last()
    if last and last.output.choices and last.output.stop_reason == "max_tokens":
        episode.stop(CUT.stop, CUT.detail)
        if episode.ending and episode.ending.stop is Stop.USER_ENDED:
            episode.ending = CUT


def cut_short(calls: ModelCalls) -> bool:
    """Whether the agent's last call gave it nothing to go on with."""
    last = calls.last()
    if last is None or last.pending or (last.error and not failed(last)):
        return False
    return failed(last) or last.output.stop_reason in STOPS


def _limit_in(error: BaseException) -> LimitExceededError | None:
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_limit_in, error.exceptions)), None)
    return error if isinstance(error, LimitExceededError) else None
