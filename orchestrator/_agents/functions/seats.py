"""The seats that a function is given, at its end of the socket."""

import asyncio
import collections
import contextlib
import functools
import socket
import threading
from concurrent.futures import Future
from typing import Any

from orchestrator._episode.plain_values import UnusableArguments, agents_text, plain_json
from orchestrator._episode.reported_usage import ReportedUsage, ReportsUsage
from orchestrator._episode.seat import Reply, Seat
from orchestrator._episode.stops import EpisodeOver

from .messages import Answer, Call, Informed, Message, Opening, Prompted, Say, Used


class Connection:
    """A function's way to one episode, from any thread."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._lines = link.makefile("rb")
        self.opening = Opening.model_validate_json(self._lines.readline())
        self.closed: Future[None] = Future()
        """Done once the worker has stopped listening."""
        self.read_instructions = False
        self._asked: collections.deque[Future[Answer]] = collections.deque()
        self._is_open = True
        self._sending = threading.RLock()
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, message: Message) -> None:
        line = message.line()
        with self._sending, contextlib.suppress(OSError):
            self._link.sendall(line)

    def ask(self, message: Message) -> Future[Answer]:
        answer: Future[Answer] = Future()
        answer.set_running_or_notify_cancel()
        with self._sending:
            if not self._is_open:
                raise EpisodeOver("The episode has ended.")
            self._asked.append(answer)
            self.tell(message)
        return answer

    def _listen(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            for line in self._lines:
                answer = Answer.model_validate_json(line)
                self._asked.popleft().set_result(answer)
        with self._sending:
            self._is_open = False
            self._lines.close()
            self._link.close()
        for unanswered in self._asked:
            unanswered.set_result(Answer(is_over=True))
        self.closed.set_result(None)


class _Offered:
    """What both kinds of seat have."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.goal = connection.opening.goal
        self.tools = connection.opening.tools

    @functools.cached_property
    def instructions(self) -> str:
        self._connection.read_instructions = True
        return self._connection.opening.instructions

    @functools.cached_property
    def history(self) -> list[dict[str, Any]]:
        """What was said and done before a fork, as OpenAI's chat messages. Otherwise empty."""
        self._connection.tell(Informed())
        return self._connection.opening.history

    def report_prompt(self, text: str) -> None:
        """Have the evidence show this as your model's system prompt, if it is not `instructions`."""
        self._connection.tell(Prompted(text=agents_text(text, "A prompt")))

    def _report(self, used: ReportedUsage) -> None:
        self._connection.tell(Used(usage=used))


class AsyncSeat(_Offered, Seat):  # type: ignore[override]
    """The seat of an `async def`."""

    async def call(self, tool: str, /, **args: Any) -> Reply:
        return _reply(await asyncio.wrap_future(self._connection.ask(_call(tool, args))))

    async def say(self, text: str) -> str | None:
        return _words(await asyncio.wrap_future(self._connection.ask(_say(text))))


class BlockingSeat(_Offered, ReportsUsage):
    """The seat of a plain `def`. It is as a `Seat`, but `call` and `say` block."""

    def call(self, tool: str, /, **args: Any) -> Reply:
        return _reply(self._connection.ask(_call(tool, args)).result())

    def say(self, text: str) -> str | None:
        """Speak, and get the user's reply. None where there is no user, or it has left."""
        return _words(self._connection.ask(_say(text)).result())


def _call(tool: str, args: dict[str, Any]) -> Call:
    tool = agents_text(tool, "A tool's name")
    try:
        return Call(tool=tool, args=plain_json(args))
    except UnusableArguments as problem:
        return Call(tool=tool, unusable=str(problem))


def _say(text: str) -> Say:
    return Say(text=agents_text(text, "What an agent says"))


def _reply(answer: Answer) -> Reply:
    if answer.is_over:
        raise EpisodeOver("The episode has ended.")
    return Reply(result=answer.result, error=answer.error)


def _words(answer: Answer) -> str | None:
    words: str | None = _reply(answer).result
    return words
