"""A service as an agent: one request for each of the user's turns."""

import asyncio
import functools

from orchestrator._episode.clock import AgentClock
from orchestrator._episode.fork.history import as_goal, as_words
from orchestrator._episode.plain_values import plain_text
from orchestrator._episode.stops import Ending, Fault, Stop
from orchestrator._settings import Listening
from orchestrator._stalls.deadlines import patient_timeout

from ..outside import SECONDS_TO_REPORT
from ..queued_seat import QueuedSeat
from .address import ServiceAddress
from .answers import read_answer
from .client import ServiceClient
from .listener import open_listener
from .neighbours import Neighbours, OpenTurn
from .tool_server import HISTORY, MCP, TOOLS, Access, ToolServer
from .turns import Answer, Ask, Dropped, NoAnswer, Turn

_TRIES_WHILE_UNREAD = 3
_SECONDS_TO_SHOW_LIFE = 5


class ServiceAgent:
    """Sends a service each turn, and serves it the episode's tools meanwhile."""

    def __init__(self, url: str, listening: Listening) -> None:
        self._address = address = ServiceAddress.parsed(url)
        address.conceal_credentials()
        listener, self._our_url = open_listener(listening, address)
        self._tools = ToolServer(listener)
        self._neighbours = Neighbours()
        self._sent_alone: set[str] = set()
        self._is_held_up = False
        self._has_been_called = False

    async def play(self, seat: QueuedSeat) -> None:
        with self._tools.opened(seat) as access:
            async with ServiceClient(self._address, seat.episode.clock) as http:
                try:
                    await self._talk(access, self._asker(http))
                except NoAnswer as failure:
                    self._stop(access, failure.ending)
                    # The next attempt begins only when this one has let go.
                    await asyncio.sleep(min(failure.retry_after, SECONDS_TO_REPORT))
                finally:
                    self._has_been_called |= bool(access.requests)

    def close(self) -> None:
        self._tools.close()

    def _asker(self, http: ServiceClient) -> Ask:
        if not self._address.speaks_a2a:
            return functools.partial(_post, http, self._address.url)
        from .a2a import A2AConversation

        return A2AConversation(self._address.url, http).ask

    async def _talk(self, access: Access, ask: Ask) -> None:
        seat, given = access.seat, access.seat.seat
        earlier, opening = self._beginning(seat)
        turn = Turn(
            episode_id=seat.episode_id,
            instructions=given.instructions,
            messages=earlier,
            history_url=self._our_url + HISTORY if seat.handover.past else None,
            tools=given.tools,
            tools_url=self._our_url + TOOLS,
            mcp_url=self._our_url + MCP,
            token=access.token,
        )
        heard: str | None = opening
        while heard is not None:
            turn.messages.append({"role": "user", "content": heard})
            answer = await self._answer(access, ask, turn)
            if answer.version:
                seat.versions.add(answer.version)
            if answer.system_prompt is not None:
                given.report_prompt(answer.system_prompt)
            if answer.usage:
                given.report_usage(**answer.usage.model_dump())
            turn.messages.append({"role": "assistant", "content": plain_text(answer.message)})
            heard = await seat.say(answer.message)

    def _beginning(self, seat: QueuedSeat) -> tuple[list[dict[str, str]], str]:
        """The messages before the user's last, and that one. A2A takes no earlier messages."""
        past, goal = seat.handover.past, seat.seat.goal
        if self._address.speaks_a2a or not (words := as_words(past)):
            seat.handover.note_informed()
            return [], as_goal(past, goal)
        seat.handover.note_given_words()
        return words[:-1], words[-1]["content"]

    async def _answer(self, access: Access, ask: Ask, turn: Turn) -> Answer:
        requests, tries = access.requests, 0
        while True:
            tries += 1
            try:
                return await self._asked(access, ask, turn)
            except Dropped as dropped:
                is_untouched = access.requests == requests
                if dropped.with_others:
                    # Any of them may have killed it. From now on each is sent alone, to find out.
                    self._sent_alone.add(turn.episode_id)
                    if not is_untouched:
                        detail = "the service dropped this episode and others at once"
                        raise NoAnswer(Stop.PROVIDER_OUTAGE, detail) from None
                # A server with a short queue resets what it has no room for.
                elif not (dropped.is_unread and is_untouched and tries < _TRIES_WHILE_UNREAD):
                    raise

    async def _asked(self, access: Access, ask: Ask, turn: Turn) -> Answer:
        episode, requests = access.seat.episode, access.requests
        alone = turn.episode_id in self._sent_alone
        if self._is_held_up:
            with episode.clock.paused():
                await self._require_listening(episode.clock)
        sent = OpenTurn()
        try:
            async with self._neighbours.turn(episode.clock, alone=alone) as sent:
                try:
                    return await ask(turn)
                except Dropped as dropped:
                    with episode.clock.paused():
                        await self._neighbours.note_drop(sent)
                    dropped.with_others = sent.was_dropped_with_others
                    raise
        except asyncio.CancelledError:
            ran_out = episode.ending and episode.ending.stop is Stop.TIME_LIMIT
            if ran_out and sent.was_behind and access.requests == requests:
                await self._require_listening(episode.clock)
            raise

    async def _require_listening(self, clock: AgentClock) -> None:
        """A service that takes one request at a time has not read any behind the one that hangs."""
        async with ServiceClient(self._address, clock) as http:
            try:
                async with patient_timeout(_SECONDS_TO_SHOW_LIFE):
                    await http.options(self._address.url)
            except NoAnswer:
                pass  # Any status will do.
            except TimeoutError:
                self._is_held_up = True
                detail = "the service answers nothing, as it is held up by another episode's turn"
                raise Fault(Stop.PROVIDER_OUTAGE, detail) from None
        self._is_held_up = False

    def _stop(self, access: Access, ending: Ending) -> None:
        detail = ending.detail.replace(access.token, "(the token)")
        if ending.stop is Stop.AGENT_CRASH and not (self._has_been_called or access.requests):
            detail += f" It has not once called {self._our_url}. If it cannot, see --listen."
        access.seat.episode.stop(ending.stop, detail)


async def _post(http: ServiceClient, url: str, turn: Turn) -> Answer:
    response = await http.post(url, json=turn.model_dump())
    return read_answer(response.content)
