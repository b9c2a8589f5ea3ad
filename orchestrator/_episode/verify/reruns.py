"""The second run of tests that ran out of time on a busy machine."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from anyio.lowlevel import RunVar

from orchestrate_scorers.workspace import Observation
from orchestrator._stalls.deadlines import patient_timeout

_LONGEST_QUEUE_SECONDS = 300

_one_at_a_time: RunVar[asyncio.Lock] = RunVar("one_rerun_at_a_time")


@contextlib.asynccontextmanager
async def turn_to_rerun() -> AsyncIterator[None]:
    """Tests that starved each other must not do so again. Nor may endless ones hold up a run."""
    lock = _one_at_a_time.get(None) or asyncio.Lock()
    _one_at_a_time.set(lock)
    async with contextlib.AsyncExitStack() as stack:
        with contextlib.suppress(TimeoutError):
            async with patient_timeout(_LONGEST_QUEUE_SECONDS):
                await stack.enter_async_context(lock)
        yield


def marked(seen: Observation) -> Observation:
    return seen.model_copy(update={"run_again": True})
