"""A service as an agent: one request for each of the user's turns."""

import asyncio
import functools
import os

from orchestrator._episode.plain_values import plain_text
from orchestrator._episode.stops import Ending, Stop
from orchestrator._redaction.masking import conceal_credentials
from orchestrator._settings import Listening

from ..outside import SECONDS_TO_REPORT
from ..queued_seat import QueuedSeat
from .address import TOKEN_VARIABLE, ServiceAddress
from .answers import read_answer
from .client import ServiceClient
from .listener import open_listener
from .tool_server import MCP, TOOLS, Access, ToolServer
from .turns import Answer, Ask, Dropped, NoAnswer, Turn

_TRIES_WHILE_UNREAD = 3
_SECONDS_TO_GO_DOWN = 0.5


class ServiceAgent:
    """Sends a service each turn, and serves it the episode's tools meanwhile."""

    def __init__(self, url: str, listening: Listening) -> None:
        self._address = address = ServiceAddress.parsed(url)
        conceal_credentials(address.url, {"api_key": os.environ.get(TOKEN_VARIABLE, "").strip()})
        listener, self._our_url = open_listener(listening, address)
        self._tools = ToolServer(listener)
        self._in_turn: set[QueuedSeat] = set()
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
        turn = Turn(
            episode_id=seat.episode_id,
            instructions=given.instructions,
            messages=[],
            tools=given.tools,
            tools_url=self._our_url + TOOLS,
            mcp_url=self._our_url + MCP,
            token=access.token,
        )
        heard: str | None = given.goal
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

    async def _answer(self, access: Access, ask: Ask, turn: Turn) -> Answer:
        self._in_turn.add(access.seat)
        try:
            requests = access.requests
            for _ in range(_TRIES_WHILE_UNREAD - 1):
                try:
                    return await ask(turn)
                except Dropped as dropped:
                    # A server with a short queue resets what it has no room for.
                    if not dropped.is_unread or access.requests > requests:
                        raise
                    if not await self._is_up(access.seat):
                        raise
            return await ask(turn)
        except Dropped:
            # Where it died with several turns in hand, nothing shows which one killed it.
            has_company = len(self._in_turn) > 1
            if not await self._is_up(access.seat) and has_company:
                detail = "the service went down while it played this episode and others"
                raise NoAnswer(Stop.PROVIDER_OUTAGE, detail) from None
            raise
        finally:
            self._in_turn.discard(access.seat)

    async def _is_up(self, seat: QueuedSeat) -> bool:
        with seat.episode.clock.paused():
            await asyncio.sleep(_SECONDS_TO_GO_DOWN)
            try:
                async with asyncio.timeout(5):
                    _, writer = await asyncio.open_connection(
                        self._address.host, self._address.port
                    )
            except ConnectionRefusedError:
                return False
            except OSError:  # As where only a proxy can reach it.
                return True
            writer.close()
        return True

    def _stop(self, access: Access, ending: Ending) -> None:
        detail = ending.detail.replace(access.token, "(the token)")
        if ending.stop is Stop.AGENT_CRASH and not (self._has_been_called or access.requests):
            detail += f" It has not once called {self._our_url}. If it cannot, see --listen."
        access.seat.episode.stop(ending.stop, detail)


async def _post(http: ServiceClient, url: str, turn: Turn) -> Answer:
    response = await http.post(url, json=turn.model_dump())
    return read_answer(response.content)
