"""Answers a program's model requests, under the episode's limits, and ends it when they fail."""

import asyncio
import time

import anyio
from inspect_ai.model import Model, ModelOutput
from inspect_ai.util import LimitExceededError

from orchestrator._episode.episode import Episode
from orchestrator._episode.stops import Ending, Handling, Stop

from ..models.calls import CUT, unheard_ending
from ..models.relayed import RelayedCall, current_relayed
from ..models.waiting import Span
from .asking import Asker, Outcome, Unworkable
from .forms import Form, ModelRequest
from .speakers import Speaker
from .tracing import Tracer
from .translation import Unreadable

REQUESTS_AT_ONCE = 16
"""Those in flight all pass the token limit's check before any of them is counted."""
_MOST_REFUSALS = 20
_LOOK_SECONDS = 0.1


class ModelRelay:
    """One episode's model calls."""

    def __init__(self, episode: Episode, model: Model, tracer: Tracer, trusted: bool) -> None:
        self.replies = 0
        self.was_asked = asyncio.Event()
        self.asker = Asker(model)
        self._episode, self._tracer, self._trusted = episode, tracer, trusted
        self._retries = model.config.max_retries or 0
        self._room = anyio.Semaphore(REQUESTS_AT_ONCE)
        self._refusals = 0
        self._calls: list[RelayedCall] = []
        self._main_call: RelayedCall | None = None
        """The main agent's newest."""
        self._has_crashed = False

    async def answer(self, request: ModelRequest) -> None:
        """Leaves the reply unfinished only if the episode has ended."""
        try:
            is_the_programs = self._tracer.is_the_programs(request.outline)
            earlier = str(request.body.get("previous_response_id"))
            speaker = self._tracer.requested(request.headers, request.outline, earlier)
            async with self._room:
                if self._episode.ending:
                    return
                outcome = await self._ask(request, speaker)
            if self._has_crashed:
                return
        except LimitExceededError as limit:
            self._episode.stop(Stop.TOKEN_LIMIT, limit.message)
        except Unreadable as problem:
            request.refuse(400, str(problem))
        except Unworkable as why:
            # Any command of the model's can reach the relay, and must not bring about an error.
            if is_the_programs:
                self._episode.stop(Stop.PROVIDER_REJECTED, f"The program cannot work: {why}")
            else:
                request.refuse(400, str(why))
        else:
            for what in outcome.form.removed:
                self._episode.recorder.removed(what)
            if outcome.output:
                self._replied(speaker, outcome.form, outcome.output)
            else:
                self._failed(request, speaker, outcome)

    def ending(self, *, is_final: bool) -> Ending | None:
        """Where the program has stopped for want of a reply, and not because it had finished."""
        speakers = self._tracer.speakers
        for ending in (speaker.ending for speaker in speakers.all):
            if ending and ending.stop is Stop.PROVIDER_OUTAGE:
                return ending
        if (call := self._main_call) and call.outage and not call.ended:
            return Ending(Stop.PROVIDER_OUTAGE, call.outage)  # Its client's own time-out passed.
        if speakers.main.ending is CUT and not is_final:
            return None
        return speakers.main.ending

    async def outage_behind_crash(self) -> str | None:
        """Only the end of a call that the program gave up on shows whether it was slow or lost."""
        self._has_crashed, call = True, self._main_call
        if not call or call.ended:
            return None
        while not (call.ended or call.outage):
            await anyio.sleep(_LOOK_SECONDS)
        return call.outage

    def delays(self) -> list[Span]:
        """Where calls overlap, the end of one tells nothing of how long another was kept waiting."""
        return [(call.began, call.ended or time.time()) for call in self._calls if call.outage]

    async def _ask(self, request: ModelRequest, speaker: Speaker) -> Outcome:
        self.was_asked.set()
        call = RelayedCall()
        self._calls.append(call)
        if speaker is self._tracer.speakers.main:
            self._main_call = call
        current_relayed.set(call)  # Each request has a task of its own.
        try:
            return await self.asker.ask(request)
        finally:
            call.ended = time.time()

    def _replied(self, speaker: Speaker, form: Form, output: ModelOutput) -> None:
        speaker.broken_replies = 0
        speaker.ending = unheard_ending(output)
        if speaker.ending:
            self._count_refusal(speaker.ending)
        else:
            self.replies += 1
            self._tracer.replied(speaker, output.message)
            speaker.ending = CUT if output.stop_reason == "max_tokens" else None
        if self._episode.ending:
            return
        if stored := form.deliver(output):
            self._tracer.speakers.answered(speaker, stored)

    def _failed(self, request: ModelRequest, speaker: Speaker, outcome: Outcome) -> None:
        assert outcome.failure
        ending = outcome.failure.ending
        if outcome.is_refusal:
            why = f"The program's request was refused: {ending.detail}"
            # With no reply yet, the model has done nothing. It is the set-up that does not work.
            is_setup = not self.replies and (self._trusted or request.was_edited)
            ending = Ending(Stop.PROVIDER_REJECTED if is_setup else Stop.MALFORMED_OUTPUT, why)
        speaker.ending = ending
        if outcome.is_refusal or ending.stop.handling is Handling.SCORE:
            # A program may mend its request, as Claude Code does by doing without a feature.
            if self._count_refusal(ending):
                outcome.form.deliver_refusal(ending)
        elif request.reply.has_begun and speaker.broken_replies < self._retries:
            speaker.broken_replies += 1
            request.reply.break_off()  # It has part of a reply, so only it can ask again.
        else:
            # Ended here, since a client would retry for ever on time that is not counted.
            self._episode.stop(ending.stop, ending.detail)

    def _count_refusal(self, ending: Ending) -> bool:
        """Whether the program may go on. These cost no tokens, so no other limit would end them."""
        self._refusals += 1
        if self._refusals > _MOST_REFUSALS:
            self._episode.stop(ending.stop, ending.detail)
        return not self._episode.ending
