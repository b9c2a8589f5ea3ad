"""Event loops for work that is timed."""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

import anyio

T = TypeVar("T")


def new_plain_loop() -> asyncio.AbstractEventLoop:
    """asyncio's own, whatever the policy. The callbacks of another, such as uvloop, cannot be timed."""
    return asyncio.SelectorEventLoop()


@contextlib.contextmanager
def plain_loops() -> Iterator[None]:
    """Code inside that makes a loop for itself gets asyncio's own."""
    with contextlib.closing(asyncio.new_event_loop()) as sample:
        is_plain = type(sample) is asyncio.SelectorEventLoop
    if is_plain:
        yield  # Policies are deprecated, so they are touched only where one is in use.
        return
    policy = asyncio.get_event_loop_policy()
    asyncio.set_event_loop_policy(None)
    try:
        yield
    finally:
        asyncio.set_event_loop_policy(policy)


async def on_its_own_loop(work: Coroutine[Any, Any, T]) -> T:
    """Runs in another thread, so that nothing which blocks the caller's loop holds it up.

    If the caller is cancelled, so is the work, and its clean-up is waited for.
    """
    loop = new_plain_loop()
    task = loop.create_task(work, context=contextvars.Context())
    ended: Future[None] = Future()
    ended.set_running_or_notify_cancel()

    def run() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(asyncio.wait([task]))
        finally:
            ended.set_result(None)

    threading.Thread(target=run, name="own-loop", daemon=True).start()
    try:
        await asyncio.wrap_future(ended)
    except asyncio.CancelledError:
        with contextlib.suppress(RuntimeError):  # It has just ended, and its loop is closed.
            loop.call_soon_threadsafe(task.cancel)
        with anyio.CancelScope(shield=True):
            await asyncio.wrap_future(ended)
        if not task.cancelled():
            task.exception()  # Or asyncio would log it as never retrieved.
        raise
    return task.result()
