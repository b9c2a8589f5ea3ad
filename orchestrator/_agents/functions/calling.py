"""Calls a user's function with its seat, and tells the worker how that ended."""

import functools
import inspect
import socket
from collections.abc import Awaitable, Callable
from typing import Any

from orchestrator._episode.own_client import providers_ending
from orchestrator._episode.plain_values import agents_text, plain_text
from orchestrator._episode.seat import Reply
from orchestrator._episode.stops import Ending, Stop
from orchestrator._errors import InputError

from ..agent_file import described
from .messages import Ended
from .seats import AsyncSeat, BlockingSeat, Connection

Function = Callable[[Any], Any]
AwaitOnLoop = Callable[[Awaitable[Any], Connection], Any]
"""Blocks until the work is done, and gives its result."""


def require_playable(function: Any, name: str) -> None:
    """`name` is how an error refers to it."""
    fix = "Write `def play(seat)` or `async def play(seat)`, and call your agent from there."
    if inspect.isclass(function) or not callable(function):
        raise InputError(f"{name} is not a function. {fix}")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InputError(f"{name} is a generator. Speak with `seat.say`, in place of `yield`.")
    try:
        inspect.signature(function, follow_wrapped=False).bind(None)
    except (TypeError, ValueError):
        raise InputError(f"{name} must take one argument, the seat. {fix}") from None


def play(function: Function, link: socket.socket, await_on_loop: AwaitOnLoop) -> None:
    try:
        connection = Connection(link)
    except (OSError, ValueError):  # The worker has gone.
        link.close()
        return
    try:
        ended = _returned(_result(function, connection, await_on_loop))
    except BaseException as crash:
        ending = providers_ending(crash) or Ending(Stop.AGENT_CRASH, described(crash))
        ended = Ended(stop=ending.stop, detail=plain_text(ending.detail))
    connection.tell(ended.model_copy(update={"read_instructions": connection.read_instructions}))


def _result(function: Function, connection: Connection, await_on_loop: AwaitOnLoop) -> Any:
    if not _is_async(function):
        result = function(BlockingSeat(connection))
        if not inspect.iscoroutine(result):
            return result
        result.close()  # As of `lambda seat: play(seat, 1)`, which only now shows what it needs.
    result = function(AsyncSeat(connection))
    return await_on_loop(result, connection) if inspect.isawaitable(result) else result


def _is_async(function: Any) -> bool:
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(function.__call__):
        return True
    if isinstance(function, functools.partial):
        return _is_async(function.func)
    return hasattr(function, "__wrapped__") and _is_async(function.__wrapped__)


def _returned(value: Any) -> Ended:
    if isinstance(value, str):
        return Ended(answer=agents_text(value, "An answer"))
    if value is None or isinstance(value, Reply):
        return Ended()
    return Ended(detail=f"It returned a {type(value).__name__}, and only a str is an answer.")
