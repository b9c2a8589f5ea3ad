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


def play(
    function: Function,
    link: socket.socket,
    await_on_loop: AwaitOnLoop,
    is_idle: Callable[[], bool] = lambda: True,
) -> None:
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
    seen = {"read_instructions": connection.read_instructions, "is_idle": is_idle()}
    connection.tell(ended.model_copy(update=seen))


def _result(function: Function, connection: Connection, await_on_loop: AwaitOnLoop) -> Any:
    """The seat suits the function that uses it, whatever kind its decorators are."""
    if _is_async(innermost(function)):
        result = function(AsyncSeat(connection))
    else:
        result = function(BlockingSeat(connection))
        if inspect.iscoroutine(result) and not _is_async(function):
            result.close()  # As of `lambda seat: play(seat, 1)`, which only now shows its kind.
            result = function(AsyncSeat(connection))
    return await_on_loop(result, connection) if inspect.isawaitable(result) else result


def _is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(function.__call__)


def innermost(function: Any) -> Any:
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return function


def is_inspects(function: Any) -> bool:
    """Whether Inspect's `@solver` or `@agent` made it."""
    module: str = getattr(function, "__globals__", {}).get("__name__", "")
    return module.startswith("inspect_ai.")


def _returned(value: Any) -> Ended:
    if isinstance(value, str):
        return Ended(answer=agents_text(value, "An answer"))
    if value is None or isinstance(value, Reply):
        return Ended()
    return Ended(detail=f"It returned a {type(value).__name__}, and only a str is an answer.")
