"""Time-outs for work outside this process, which a stall inside it does not use up."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from .heartbeat import shared_heartbeat
from .loop_watch import unowned_context

_FEWEST_STEPS = 50
_LONGEST_STEP_SECONDS = 1.0


@contextlib.asynccontextmanager
async def patient_timeout(seconds: float | None) -> AsyncIterator[None]:
    """As `asyncio.timeout`, but counted in short steps, so that a stall of any length costs one.

    An answer that came during the stall then has the turns of the loop that it needs to be read.
    It can last far longer than `seconds`, so it suits giving up on an answer, and not judging one.
    """
    if seconds is None:
        yield
        return
    loop = asyncio.get_running_loop()
    step = min(seconds / _FEWEST_STEPS, _LONGEST_STEP_SECONDS)
    timer: asyncio.TimerHandle

    def count(left: float) -> None:
        nonlocal timer
        if left > 0:
            timer = loop.call_later(min(step, left), count, left - step)
        else:
            timeout.reschedule(loop.time())

    async with asyncio.timeout(None) as timeout:
        timer = loop.call_later(step, count, seconds - step, context=unowned_context())
        try:
            yield
        finally:
            timer.cancel()


async def wait_while_awake(task: "asyncio.Task[Any]", seconds: float | None) -> None:
    """Until it is done or `seconds` have really passed, not counting stops of the process."""
    if seconds is None:
        await asyncio.wait([task])
        return
    with shared_heartbeat() as heartbeat:
        deadline = heartbeat.now() + seconds
        while not task.done() and (left := deadline - heartbeat.now()) > 0:
            await asyncio.wait([task], timeout=left)
