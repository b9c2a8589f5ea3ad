"""Time-outs for work outside this process, which a stall inside it does not use up."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

_FEWEST_STEPS = 50
_LONGEST_STEP_SECONDS = 1.0


@contextlib.asynccontextmanager
async def patient_timeout(seconds: float | None) -> AsyncIterator[None]:
    """As `asyncio.timeout`, but counted in short steps, so that a stall of any length costs one.

    An answer that came during the stall then has the turns of the loop that it needs to be read.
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
        timer = loop.call_later(step, count, seconds - step)
        try:
            yield
        finally:
            timer.cancel()
