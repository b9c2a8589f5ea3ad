"""A worker process. It reads a job and entries on stdin, and writes events on stdout.

When stdin closes, because the parent said stop or died, it cancels its episodes and exits.
"""

import asyncio
import collections
import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import BinaryIO

from pydantic import TypeAdapter

from orchestrator import _logs
from orchestrator._episode.events import EntriesWanted, Event, Failed
from orchestrator._episode.job import Entry, Job
from orchestrator._errors import OrchestrateError
from orchestrator._streams import protect_streams

from .startup import quick_start

_ENTRIES = TypeAdapter(list[Entry])
_SECONDS_TO_STOP = 30

Take = Callable[[int], Awaitable[list[Entry]]]


class _Parent:
    """The worker's end of its pipes to the driver."""

    def __init__(self, source: BinaryIO, output: BinaryIO) -> None:
        self.job: Future[Job] = Future()
        self._source, self._output = source, output
        self._asked: collections.deque[Future[list[Entry]]] = collections.deque()

    def emit(self, event: Event) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._output.write(event.model_dump_json().encode() + b"\n")
            self._output.flush()

    async def take(self, count: int) -> list[Entry]:
        answer: Future[list[Entry]] = Future()
        answer.set_running_or_notify_cancel()
        self._asked.append(answer)
        self.emit(EntriesWanted(count=count))
        return await asyncio.wrap_future(answer)

    def listen(self) -> None:
        for line in self._source:
            if not line.endswith(b"\n"):
                break
            if self.job.done():
                self._asked.popleft().set_result(_ENTRIES.validate_json(line))
            else:
                self.job.set_result(Job.model_validate_json(line))
        if self.job.done():
            self.take = _nothing  # type: ignore[method-assign]
            os.kill(os.getpid(), signal.SIGINT)
            while self._asked:
                self._asked.popleft().set_result([])
            time.sleep(_SECONDS_TO_STOP)
        os._exit(130)


async def _nothing(count: int) -> list[Entry]:
    return []


def in_batches(play: Callable[[Take], None], take: Take, size: int) -> None:
    """Inspect keeps a little of every sample, and copies its whole log at each flush.

    So that neither grows with the run, each of its evals gets at most `size` episodes.
    """
    left = 0

    async def rationed(count: int) -> list[Entry]:
        nonlocal left
        count = min(count, left)
        left -= count
        entries = await take(count) if count else []
        left += count - len(entries)
        return entries

    while not left:
        left = size
        play(rationed)


def main() -> None:
    protect_streams()
    parent = _Parent(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    # Whatever a solver or a pack prints goes to stderr, not among the events.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=parent.listen, daemon=True).start()
    _logs.configure()
    # The driver answers a failure by stopping us, so this may come while one is still being told.
    with contextlib.suppress(KeyboardInterrupt):
        _work(parent)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout.flush()
    os._exit(0)  # Python's own shutdown would spend a second on unloading Inspect.


def _work(parent: _Parent) -> None:
    try:
        with quick_start():
            from orchestrator._inspect.evaluation import evaluate
        job = parent.job.result()
        # Slots stand idle as a batch ends, so each is used many times in one.
        size = max(1000, 50 * job.execution.parallel)
        in_batches(lambda take: evaluate(job, take, parent.emit), lambda n: parent.take(n), size)
    except OrchestrateError as error:
        parent.emit(Failed(message=str(error), exit_code=error.exit_code))
    except OSError as error:
        where = error.filename or "A worker's files"
        parent.emit(
            Failed(message=f"{where} cannot be used ({error.strerror or error}).", exit_code=3)
        )


if __name__ == "__main__":
    main()
